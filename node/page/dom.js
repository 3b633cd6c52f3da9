// Builds elements. A string only ever becomes a text node, so no peer's words can be markup.

/** @import { Phrase } from "./scene.js" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {string} className
 * @returns {(phrase: Phrase) => HTMLElement}
 */
export function toned(tag, className = "") {
  return (phrase) => make(tag, `${className} ${phrase.tone}`, phrase.text);
}

/**
 * @param {string} id
 * @param {Node[]} children
 */
export function fill(id, children) {
  document.getElementById(id)?.replaceChildren(...children);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
