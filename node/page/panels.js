// The cards of what waits for the reader, of each machine's sessions, and of the journal.

/** @import { Entry, Group, Row, Scene } from "./scene.js" */

import { card, count, folded, inItsDirection, keyed, make, sentence, toned } from "./dom.js";
import { admits, hiddenNote } from "./filter.js";

/** Under a closed session. Opening it shows the rest. */
const MAX_OVERLAPS = 2;
const MAX_WAITING = 3;
const MAX_MESSAGES = 8;

/** @param {Scene} scene */
export function waiting({ journal, groups }) {
  const messages = journal.filter(({ for_me }) => for_me);
  const agents = groups.flatMap(({ rows }) => rows).filter(({ waits_for_me }) => waits_for_me);
  if (messages.length + agents.length === 0) return [];
  // An agent that needs input is stuck, and one that has finished is not.
  const stuck = agents.filter(({ activity }) => activity.tone !== "fresh");
  const finished = agents.filter(({ activity }) => activity.tone === "fresh");
  const rows = [
    ...messages.filter(admits).map(entry),
    ...[...stuck, ...finished].filter(admits).map(waitingAgent),
  ];
  const hidden = hiddenNote([...messages, ...agents], "item");
  return [card("Waiting for you", "", make("div", "", ...folded(rows, MAX_WAITING)), ...hidden)];
}

/** @param {Row} row */
function waitingAgent({ key, address, activity, task, place, age }) {
  const who = make(
    "span",
    "who",
    make("strong", "", address),
    " ",
    inItsDirection(make("span", "", task.text)),
  );
  if (place) who.append(" ", make("code", "faint", place));
  return keyed(
    key,
    make("article", "agent", toned("span", "kind pill")(activity), who, make("span", "age", age)),
  );
}

/** @param {Scene} scene */
export function sessions({ groups, notes }) {
  const shown = groups
    .map((group) => ({ ...group, rows: group.rows.filter(admits) }))
    .filter(({ rows }) => rows.length > 0);
  const all = groups.flatMap(({ rows }) => rows);
  return [
    ...shown.map(machine),
    ...hiddenNote(all, "session"),
    ...notes.map((note) => sentence("note", note)),
  ];
}

/** @param {Group} group */
function machine({ machine, labels, rows }) {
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

/**
 * The messages that are not for the reader, whose own are at the top of the page.
 * @param {Scene} scene
 */
export function journal({ journal, journal_note }) {
  const others = journal.filter(({ for_me }) => !for_me);
  const note = journal.length > 0 ? journal_note : "Nothing yet. `presence post` writes to it.";
  if (others.length === 0 && !note) return [];
  const notes = [...hiddenNote(others, "message"), ...(note ? [sentence("note", note)] : [])];
  const rows = make("div", "", ...folded(others.filter(admits).map(entry), MAX_MESSAGES));
  return [card("Journal", "", rows, ...notes)];
}

/** @param {Entry} entry */
function entry({ id, kind, parties, replies_to, text, facts, age, open }) {
  const article = make(
    "article",
    "entry",
    toned("span", open ? "kind pill" : "kind")(kind),
    make("span", "parties", parties),
    make("span", "age", age),
    ...(replies_to ? [make("blockquote", "", replies_to)] : []),
    inItsDirection(make("p", "", text)),
    make("code", "faint", facts),
  );
  return keyed(id, article);
}
