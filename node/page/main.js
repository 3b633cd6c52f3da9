// Draws the page whenever the scene or the filter changes.

/** @import { Landing, Scene } from "./scene.js" */

import { branches } from "./branches.js";
import { collisions } from "./collisions.js";
import { fill, make, oneColumn, sentence, toned } from "./dom.js";
import { admits, followFilter } from "./filter.js";
import { map } from "./map.js";
import { journal, sessions, waiting } from "./panels.js";
import { plan } from "./plan.js";
import { follow, followLanding } from "./stream.js";

const LOST = "presence web has stopped. Run it again, and open the address that it prints.";
const COPIED_FOR_MS = 1500;

/** @type {Scene | undefined} */
let scene;
/** @type {Landing | undefined} */
let landing;
/** The key of the map's node, or the branch, that has the pointer or the focus. @type {string | undefined} */
let lit;

/** @param {string | null} trouble why the scene is out of date */
function drawFrame(trouble) {
  const parts = trouble ? ["Out of date"] : [];
  if (scene) parts.push(...scene.headlines, scene.checkout, scene.remote);
  document.title = [...parts, "Presence"].join(" · ");
  document.body.classList.toggle("stale", trouble !== null);
  fill("stale", trouble ? [sentence("danger", `Out of date: ${trouble}`)] : []);
  if (!scene) return;

  fill("remote", [new Text(scene.remote), make("span", "faint", ` seen from ${scene.checkout}`)]);
  fill("carriers", scene.carriers.map(toned("li", "dotted")));
  fill("tally", scene.tally.map(toned("li", "pill")));
  const warnings = scene.warnings.map((warning) => sentence("warning", warning));
  fill("alerts", warnings);
}

function drawPanels() {
  if (!scene) return;
  fill("waiting", waiting(scene));
  fill("collisions", collisions(scene));
  fill("sessions", sessions(scene));
  fill("plan", plan(scene.plan));
  fill("journal", journal(scene));
  drawPictures();
}

function drawPictures() {
  const rows = scene?.groups.flatMap(({ rows }) => rows) ?? [];
  fill("map", map(rows, admits, lit));
  fill("branches", branches(landing, lit));
}

/** @param {EventTarget | null} target */
function light(target) {
  const node = target instanceof Element ? target.closest(".lights") : null;
  const key = node?.getAttribute("data-key") ?? undefined;
  if (key === lit) return;
  lit = key;
  drawPictures();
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
  setTimeout(drawPanels, COPIED_FOR_MS);
}

followFilter(drawPanels);
oneColumn.addEventListener("change", drawPanels);
document.addEventListener("click", copy);
document.addEventListener("pointerover", ({ target }) => light(target));
document.addEventListener("focusin", ({ target }) => light(target));
follow((showing, isLost) => {
  scene = showing?.scenes[0];
  drawFrame(isLost ? LOST : (showing?.trouble ?? null));
  drawPanels();
});
followLanding((latest) => {
  landing = latest;
  drawPictures();
});
