// The plan: who has what, what is ready, what waits for what, and what was done last.

/** @import { Plan, Task } from "./scene.js" */

import { card, folded, inItsDirection, keyed, make, sentence, toned } from "./dom.js";
import { admits, hiddenNote } from "./filter.js";

const MAX_OPEN = 30;
const MAX_DONE = 3;

/** @param {Plan | null} plan */
export function plan(plan) {
  if (!plan) return [];
  const byStanding = Map.groupBy(plan.tasks.filter(admits), ({ standing }) => standing.text);
  const groups = [...byStanding].map(([standing, tasks]) => {
    const rows = folded(tasks.map(task), standing === "done" ? MAX_DONE : MAX_OPEN);
    return keyed(standing, make("div", "steps", ...rows));
  });
  const note = plan.note ? [sentence("note", plan.note)] : [];
  return [card("Plan", plan.tally, ...groups, ...hiddenNote(plan.tasks, "task"), ...note)];
}

/** @param {Task} task */
function task({ id, standing, text, detail, files }) {
  const words = [inItsDirection(make("p", "", text))];
  if (detail) words.push(make("span", "detail", detail));
  if (files) words.push(make("code", "faint", files));
  const parts = [toned("span", "dotted")(standing), make("div", "", ...words), make("code", "faint", id)];
  return keyed(id, make("article", "step", ...parts));
}
