// The cards of collisions, machines, sessions and the plan, and the journal's entries.

/** @import { Advice, Entry, Group, Plan, Row } from "./scene.js" */

import { count, inItsDirection, keyed, make, sentence, toned } from "./dom.js";

/** Under a closed session. Opening it shows the rest. */
const MAX_OVERLAPS = 2;

/** @param {string} text a sentence, which may end in a command */
function step(text) {
  const [words, command] = text.split("`");
  const box = command ? [make("div", "command", make("code", "", command), make("button", "", "Copy"))] : [];
  return [make("p", "faint", words), ...box];
}

/**
 * @param {Advice[]} shown
 * @param {number} hidden by the filter
 * @param {number} more than the server sends
 */
export function collisions(shown, hidden, more) {
  if (shown.length + hidden === 0) return [];
  const rows = shown.map(({ key, overlap, steps }) =>
    keyed(key, make("div", "advice", toned("p", "overlap")(overlap), ...steps.flatMap(step))),
  );
  const notes = [
    ...(hidden > 0 ? [`The filter hides ${count(hidden, "collision")}.`] : []),
    ...(more > 0 ? [`\`presence overlap --all\` shows ${more} more.`] : []),
  ];
  const title = make("h2", "", "Collisions", make("span", "faint", "of every checkout on this machine"));
  const card = make("section", "card", title, ...rows, ...notes.map((note) => sentence("note", note)));
  return [keyed("collisions", card)];
}

/** @param {Group} group */
export function machine({ machine, labels, rows }) {
  const title = make("h2", "", machine, ...labels.map(toned("span")));
  return keyed(`@${machine}`, make("section", "card", title, ...rows.map(session)));
}

/** @param {Row} row */
function session(row) {
  const total = row.files.length + row.more_files;
  const about = [
    make("span", "", row.what),
    ...(row.branch ? [make("code", "branch", row.branch)] : []),
    ...(row.place ? [make("code", "place", row.place)] : []),
    ...(total > 0 ? [make("span", "", count(total, "file"))] : []),
  ];
  const more = row.overlaps.length - MAX_OVERLAPS;
  const summary = make(
    "summary",
    "",
    make("strong", "name", row.name),
    inItsDirection(toned("span", "task")(row.task)),
    toned("span", "activity dotted")(row.activity),
    make("span", "about", ...about),
    make("span", "age", row.age),
    ...row.overlaps.slice(0, MAX_OVERLAPS).map(toned("span", "overlap")),
    ...(more > 0 ? [make("span", "more faint", `and ${more} more`)] : []),
  );
  const facts = [["address", row.address], ...row.facts].flatMap(([name, value]) => [
    make("dt", "", name),
    make("dd", "", value),
  ]);
  const files = row.files.map(toned("li"));
  if (row.more_files > 0) files.push(make("li", "faint", `and ${row.more_files} more`));
  const details = make(
    "details",
    `session ${row.subagent ? "subagent" : ""}`,
    summary,
    ...row.overlaps.slice(MAX_OVERLAPS).map(toned("p", "overlap")),
    make("div", "facts", make("dl", "", ...facts), make("ul", "", ...files)),
  );
  return keyed(row.key, details);
}

/** @param {Entry} entry */
export function entry({ id, kind, parties, text, facts, age, open, for_me }) {
  const article = make(
    "article",
    "entry",
    toned("span", open ? "kind pill" : "kind")(kind),
    make("span", "parties", parties, ...(for_me ? [make("span", "pill fresh", "for you")] : [])),
    make("span", "age", age),
    inItsDirection(make("p", "", text)),
    make("code", "faint", facts),
  );
  return keyed(id, article);
}

/** @param {Plan} plan */
export function plan({ tally, tasks, note }) {
  const rows = tasks.map(({ id, standing, text, detail, files }) => {
    const about = [detail, files].filter((part) => part).join(" · ");
    const row = make(
      "article",
      "step",
      toned("span", "dotted")(standing),
      inItsDirection(make("p", "", text)),
      make("code", "faint", id),
      ...(about ? [make("span", "about", about)] : []),
    );
    return keyed(id, row);
  });
  const title = make("h2", "", "Plan", make("span", "faint", tally));
  const steps = make("div", "steps", ...rows, ...(note ? [sentence("note", note)] : []));
  // It scrolls, so the keyboard must be able to reach it.
  steps.tabIndex = 0;
  return make("section", "card", title, steps);
}
