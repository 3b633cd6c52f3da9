// The filter and "Urgent only", which apply to every panel, and are kept in the page's address.

/** @import { Item } from "./scene.js" */

import { count, make } from "./dom.js";

const box = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
const urgentOnly = /** @type {HTMLInputElement} */ (document.getElementById("urgent"));

/** @param {Item} item */
export function admits({ urgent, words }) {
  if (urgentOnly.checked && !urgent) return false;
  const wanted = box.value.toLowerCase().split(/\s+/);
  return wanted.every((word) => words.includes(word));
}

/**
 * A note that counts what the filter hides, so that a short panel does not pass for a whole one.
 * @param {Item[]} items
 * @param {string} noun
 * @param {string} [plural]
 */
export function hiddenNote(items, noun, plural) {
  const hidden = items.filter((item) => !admits(item)).length;
  if (hidden === 0) return [];
  return [make("p", "hidden note", `The filter hides ${count(hidden, noun, plural)}.`)];
}

/** @param {() => void} redraw */
export function followFilter(redraw) {
  const initial = new URLSearchParams(location.search);
  box.value = initial.get("filter") ?? "";
  urgentOnly.checked = initial.has("urgent");

  function takeChange() {
    const query = new URLSearchParams();
    if (box.value) query.set("filter", box.value);
    if (urgentOnly.checked) query.set("urgent", "1");
    history.replaceState(null, "", query.size > 0 ? `?${query}` : location.pathname);
    redraw();
  }
  box.addEventListener("input", takeChange);
  urgentOnly.addEventListener("change", takeChange);
}
