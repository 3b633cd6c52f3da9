// One entry for each side that collides with a checkout of this machine, the most pressing first.

/** @import { OtherSide, Scene } from "./scene.js" */

import { card, folded, inItsDirection, keyed, make, oneColumn, sentence } from "./dom.js";
import { admits, hiddenNote } from "./filter.js";

/** @param {Scene} scene */
export function collisions({ collisions: all, more_collisions: more }) {
  if (all.length === 0) return [];
  const entries = all.filter(admits).map(entry);
  // In one column the sessions come below this card, and must still reach the first screen.
  if (entries.length > 0 && !oneColumn.matches) entries[0].open = true;
  const rest = more > 0 ? [sentence("note", `\`presence overlap --all\` shows ${more} more.`)] : [];
  const rows = make("div", "", ...folded(entries, oneColumn.matches ? 2 : 5));
  const body = [rows, ...hiddenNote(all, "collision"), ...rest];
  const remark = all.length > 1 ? `${all.length + more}, the most pressing first` : "";
  return [card("Collisions", remark, ...body)];
}

/** @param {OtherSide} side */
function entry(side) {
  const summary = make(
    "summary",
    "",
    make("span", "heading", make("strong", `with ${side.with.tone}`, side.with.text), about(side)),
    make("span", "age", side.standing),
    make("span", "about", make("code", "brief", side.files_in_brief), make("span", "", `with ${side.ours}`)),
  );
  const files = side.files.map(({ path, place, breaks }) => {
    const sentences = breaks.map((text) => make("p", "danger", text));
    return make("li", "", make("code", "", path), " ", make("span", "faint", place), ...sentences);
  });
  if (side.more_files > 0) files.push(make("li", "faint", `and ${side.more_files} more`));
  const body = make("div", "advice", make("ul", "", ...files), ...side.steps.flatMap(step));
  return keyed(side.key, make("details", "collision", summary, body));
}

/** @param {OtherSide} side */
function about(side) {
  return inItsDirection(make("span", "work", side.about));
}

/** @param {string} text sentences, in which each command stands between backticks */
function step(text) {
  return text.split("`").flatMap((part, index) => {
    if (index % 2 === 1) {
      return [make("div", "command", make("code", "", part), make("button", "", "Copy"))];
    }
    // The punctuation that follows a command would start a line of its own.
    const words = part.replace(/^[\s.,;]+/, "");
    return words ? [make("p", "", words)] : [];
  });
}
