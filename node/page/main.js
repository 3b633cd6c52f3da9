// Draws the page whenever the scene or the filter changes.

/** @import { Row, Scene } from "./scene.js" */

import { fill, make, sentence, toned } from "./dom.js";
import { map } from "./map.js";
import { collisions, entry, machine, plan } from "./panels.js";
import { follow } from "./stream.js";

const LOST = "presence web has stopped. Run it again, and open the address that it prints.";
const COPIED_FOR_MS = 1500;

const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
const urgent = /** @type {HTMLInputElement} */ (document.getElementById("urgent"));
/** @type {Scene | undefined} */
let scene;
/** The node of the map that has the pointer or the focus. @type {string | undefined} */
let lit;

/** @param {string} text in lower case */
function matches(text) {
  const words = filter.value.toLowerCase().split(/\s+/);
  return words.every((word) => text.includes(word));
}

/** @param {Row} row */
function admits(row) {
  return (row.urgent || !urgent.checked) && matches(row.words);
}

/** @param {string | null} trouble why the scene is out of date */
function drawFrame(trouble) {
  const pressing = scene?.tally.filter(({ tone }) => tone !== "faint" && tone !== "plain") ?? [];
  const place = scene ? [scene.checkout, scene.remote] : [];
  const parts = [...(trouble ? ["Out of date"] : []), ...pressing.map(({ text }) => text), ...place];
  document.title = [...parts, "Presence"].join(" · ");
  document.body.classList.toggle("stale", trouble !== null);
  fill("stale", trouble ? [sentence("danger", `Out of date: ${trouble}`)] : []);
  if (!scene) return;

  fill("remote", [new Text(scene.remote), make("span", "faint", ` seen from ${scene.checkout}`)]);
  fill("carriers", scene.carriers.map(toned("li", "dotted")));
  fill("tally", scene.tally.map(toned("li", "pill")));
  const warnings = scene.warnings.map((warning) => sentence("warning", warning));
  fill("alerts", warnings);
  fill("plan", scene.plan ? [plan(scene.plan)] : []);
  const note = scene.journal.length > 0 ? scene.journal_note : "Nothing yet. `presence post` writes to it.";
  fill("journal", [...scene.journal.map(entry), ...(note ? [sentence("note", note)] : [])]);
}

function drawSessions() {
  if (!scene) return;
  const groups = scene.groups
    .map((group) => ({ ...group, rows: group.rows.filter(admits) }))
    .filter(({ rows }) => rows.length > 0);
  const notes = groups.length === 0 && scene.groups.length > 0 ? ["No session matches."] : scene.notes;
  const shown = scene.collisions.filter(({ overlap }) => matches(overlap.text.toLowerCase()));
  fill("sessions", [
    ...collisions(shown, scene.collisions.length - shown.length, scene.more_collisions),
    ...groups.map(machine),
    ...notes.map((note) => sentence("note", note)),
  ]);
  drawMap();
}

function drawMap() {
  const rows = scene?.groups.flatMap(({ rows }) => rows) ?? [];
  fill("map", map(rows, admits, lit));
}

function takeFilter() {
  const query = new URLSearchParams();
  if (filter.value) query.set("filter", filter.value);
  if (urgent.checked) query.set("urgent", "1");
  history.replaceState(null, "", query.size > 0 ? `?${query}` : location.pathname);
  drawSessions();
}

/** @param {EventTarget | null} target */
function light(target) {
  const node = target instanceof HTMLElement ? target.closest(".node") : null;
  const key = node?.parentElement?.dataset.key;
  if (key === lit) return;
  lit = key;
  drawMap();
}

/** @param {MouseEvent} click */
async function copy({ target }) {
  if (!(target instanceof HTMLButtonElement)) return;
  const command = target.previousElementSibling;
  if (!command) return;
  // Where the browser refuses the clipboard, the command is at least selected.
  getSelection()?.selectAllChildren(command);
  await navigator.clipboard.writeText(command.textContent ?? "");
  target.textContent = "Copied";
  setTimeout(drawSessions, COPIED_FOR_MS);
}

const query = new URLSearchParams(location.search);
filter.value = query.get("filter") ?? "";
urgent.checked = query.has("urgent");
filter.addEventListener("input", takeFilter);
urgent.addEventListener("change", takeFilter);
document.addEventListener("click", copy);
document.addEventListener("pointerover", ({ target }) => light(target));
document.addEventListener("focusin", ({ target }) => light(target));
follow((showing, isLost) => {
  scene = showing?.scenes[0];
  drawFrame(isLost ? LOST : (showing?.trouble ?? null));
  drawSessions();
});
