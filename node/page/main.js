// Follows the server's stream, and redraws when the scene or the filter changes.

/** @import { Row, Showing } from "./scene.js" */

import { fill, make, toned } from "./dom.js";
import { map } from "./map.js";
import { entry, machine, unlisted } from "./panels.js";

const LOST = "presence web has stopped. Run it again, and open the address that it prints.";

const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
const urgent = /** @type {HTMLInputElement} */ (document.getElementById("urgent"));
/** @type {Showing | undefined} */
let showing;

/** @param {Row} row */
function admits(row) {
  const words = filter.value.toLowerCase().split(/\s+/);
  return (row.urgent || !urgent.checked) && words.every((word) => row.words.includes(word));
}

function draw() {
  if (!showing) return;
  const { scenes, trouble } = showing;
  const [scene] = scenes;
  const pressing = scene.tally.filter(({ tone }) => tone === "warning" || tone === "danger");
  document.title = [...pressing.map(({ text }) => text), "Presence"].join(" · ");
  document.body.classList.toggle("stale", trouble !== null);

  fill("remote", [new Text(scene.remote)]);
  fill("carriers", scene.carriers.map(toned("li", "dotted")));
  fill("tally", scene.tally.map(toned("li", "pill")));
  fill("alerts", [
    ...(trouble ? [make("p", "danger", `Out of date: ${trouble}`)] : []),
    ...scene.warnings.map((warning) => make("p", "warning", warning)),
  ]);

  const groups = scene.groups
    .map((group) => ({ ...group, rows: group.rows.filter(admits) }))
    .filter(({ rows }) => rows.length > 0);
  const notes = groups.length === 0 && scene.groups.length > 0 ? ["No session matches."] : scene.notes;
  const cards = [...unlisted(scene.overlaps), ...groups.map(machine)];
  keepingDetails(() => fill("sessions", [...cards, ...notes.map((note) => make("p", "note", note))]));
  fill("map", map(groups.flatMap(({ rows }) => rows)));
  const nothing = make("p", "note", "Nothing yet. `presence post` writes to it.");
  fill("journal", scene.journal.length > 0 ? scene.journal.map(entry) : [nothing]);
}

/**
 * What was open stays open, and the keyboard's focus stays where it was.
 * @param {() => void} redraw
 */
function keepingDetails(redraw) {
  const all = () => [...document.querySelectorAll("details")];
  const open = new Set(all().flatMap((details) => (details.open ? [details.dataset.key] : [])));
  const focused = document.activeElement?.closest("details")?.dataset.key;
  redraw();
  for (const details of all()) {
    details.open = open.has(details.dataset.key);
    if (details.dataset.key === focused) details.querySelector("summary")?.focus({ preventScroll: true });
  }
}

const events = new EventSource("events");
events.addEventListener("message", ({ data }) => {
  showing = JSON.parse(data);
  draw();
});
events.addEventListener("error", () => {
  if (showing) showing.trouble = LOST;
  draw();
});
filter.addEventListener("input", draw);
urgent.addEventListener("change", draw);
