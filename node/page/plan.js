// The plan: who has what, what is ready, what waits for what, and what was done last.

/** @import { Plan, Task } from "./scene.js" */

import { card, folded, inItsDirection, keyed, make, oneColumn, sentence, toned } from "./dom.js";
import { admits, hiddenNote } from "./filter.js";

const MAX_DONE = 3;

/** @param {Plan | null} plan */
export function plan(plan) {
  if (!plan) return [];
  const maxOpen = oneColumn.matches ? 5 : 20;
  const groups = [...Map.groupBy(plan.tasks.filter(admits), heading)].map(([text, tasks]) => {
    const { standing } = tasks[0];
    const title = toned("h3", "dotted")({ text, tone: standing.text === "taken" ? "good" : standing.tone });
    const rows = folded(tasks.map(task), standing.text === "done" ? MAX_DONE : maxOpen);
    return keyed(text, make("div", "steps", title, ...rows));
  });
  const note = plan.note ? [sentence("note", plan.note)] : [];
  return [card("Plan", plan.tally, ...groups, ...hiddenNote(plan.tasks, "task"), ...note)];
}

/**
 * Tasks that wait for the same others stand under one heading.
 * @param {Task} task
 */
function heading({ standing, detail }) {
  return standing.text === "waiting" ? `waiting ${detail}` : standing.text;
}

/** @param {Task} task */
function task({ id, standing, text, detail, files, urgent }) {
  const words = [inItsDirection(make("p", "", text))];
  if (detail && standing.text !== "waiting") words.push(make("span", urgent ? "warning" : "branch", detail));
  if (files) words.push(make("code", "faint", files));
  return keyed(id, make("article", "step", make("div", "", ...words), make("code", "faint", id)));
}
