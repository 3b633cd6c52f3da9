// The cards of overlaps, machines and sessions, and the journal's entries.

/** @import { Advice, Entry, Group, Row } from "./scene.js" */

import { count, make, toned } from "./dom.js";

/** Under a closed session. Opening it shows the rest. */
const MAX_OVERLAPS = 2;

/**
 * The overlaps with work that has no session.
 * @param {Advice[]} overlaps
 */
export function unlisted(overlaps) {
  const rows = overlaps.map(({ meeting, next }) => {
    // A step is a few words, and then a command between backticks.
    const step = next.split("`").map((part, index) => make(index % 2 ? "code" : "span", "", part));
    return make("div", "advice", toned("p", "overlap")(meeting), make("p", "faint", ...step));
  });
  const title = make("h2", "", "Landed, pushed or parked work");
  return rows.length > 0 ? [make("section", "card", title, ...rows)] : [];
}

/** @param {Group} group */
export function machine({ machine, labels, rows }) {
  const title = make("h2", "", machine, ...labels.map(toned("span")));
  return make("section", "card", title, ...rows.map(session));
}

/** @param {Row} row */
function session(row) {
  const total = row.files.length + row.more_files;
  const about = [
    make("span", "", row.what),
    ...(row.branch ? [make("code", "branch", row.branch)] : []),
    ...(total > 0 ? [make("span", "", count(total, "file"))] : []),
  ];
  const summary = make(
    "summary",
    "",
    make("strong", "name", row.name),
    toned("span", "task")(row.task),
    toned("span", "activity dotted")(row.activity),
    make("span", "about", ...about),
    make("span", "age", row.age),
    ...row.overlaps.slice(0, MAX_OVERLAPS).map(toned("span", "overlap")),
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
  details.dataset.key = row.key;
  return details;
}

/** @param {Entry} entry */
export function entry({ kind, parties, text, facts, age, open }) {
  return make(
    "article",
    "entry",
    toned("span", open ? "kind pill" : "kind")(kind),
    make("span", "parties", parties),
    make("span", "age", age),
    make("p", "", text),
    make("code", "faint", facts),
  );
}
