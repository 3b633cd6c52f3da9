// Builds and updates elements. A string only ever becomes a text node, so no peer's words can be markup.

/** @import { Phrase } from "./scene.js" */

/** It matches while the panels stand in one column, as `frame.css` has them in a narrow window. */
export const oneColumn = matchMedia("(width < 900px)");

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
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * @param {string} title
 * @param {string} remark
 * @param {...Node} body
 */
export function card(title, remark, ...body) {
  return make("section", "card", make("h2", "", title, make("span", "faint", remark)), ...body);
}

/**
 * Shows the first rows, and hides the others behind a line that opens them. All stay siblings, so
 * that a row which crosses that line is the same node, and keeps the focus.
 * @param {HTMLElement[]} rows
 * @param {number} limit
 */
export function folded(rows, limit) {
  if (rows.length <= limit + 1) return rows;
  const summary = make("summary", "", `${rows.length - limit} more`);
  return [...rows.slice(0, limit), make("details", "fold", summary), ...rows.slice(limit)];
}

/**
 * Gives an element the identity by which `fill` knows it again.
 * @template {HTMLElement | SVGElement} Keyed
 * @param {string} key
 * @param {Keyed} element
 */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/**
 * For a peer's own words, which may run from right to left.
 * @param {HTMLElement} element
 */
export function inItsDirection(element) {
  element.dir = "auto";
  return element;
}

/**
 * A paragraph in which what stands between backticks is code.
 * @param {string} className
 * @param {string} text
 */
export function sentence(className, text) {
  const parts = text.split("`").map((part, index) => (index % 2 ? make("code", "", part) : part));
  return make("p", className, ...parts);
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
 * Changes only what differs, so that the selection, the focus, the scroll position and a click that
 * has begun all stay with their nodes.
 * @param {string} id
 * @param {Node[]} children
 */
export function fill(id, children) {
  const parent = document.getElementById(id);
  if (parent) patchChildren(parent, children);
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  const unused = Map.groupBy(parent.childNodes, identity);
  const nodes = wanted.map((node) => patch(unused.get(identity(node))?.shift(), node));
  for (const node of [...unused.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    // A node that is moved loses the focus, so the others are moved around it.
    if (node === place || node.contains(document.activeElement)) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/** @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0]}`;
}

/**
 * @param {Node | undefined} present
 * @param {Node} wanted
 */
function patch(present, wanted) {
  if (present instanceof Element && wanted instanceof Element) {
    // Once a row is on the page, whether it is open is the reader's choice.
    wanted.toggleAttribute("open", present.hasAttribute("open"));
    for (const name of present.getAttributeNames()) {
      if (!wanted.hasAttribute(name)) present.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) {
      if (present.getAttribute(name) !== value) present.setAttribute(name, value);
    }
    patchChildren(present, [...wanted.childNodes]);
  } else if (present && present.nodeValue !== wanted.nodeValue) {
    present.nodeValue = wanted.nodeValue;
  }
  return present ?? wanted;
}

/**
 * @param {number} number
 * @param {string} noun
 * @param {string} plural
 */
export function count(number, noun, plural = `${noun}s`) {
  return `${number} ${number === 1 ? noun : plural}`;
}
