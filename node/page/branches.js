// The unmerged work in its order of landing, with a matrix of which piece conflicts with which.
//
// Each piece is a row. Each piece that conflicts with any other is also a column, under its row's
// number. Unlike lines between nodes, a matrix stays readable however many pairs conflict. An opened
// row says the same in words, so a screen reader is not shown the drawing.

/** @import { Landing, Piece } from "./scene.js" */

import { card, inItsDirection, keyed, make, oneColumn, sentence, shape, toned } from "./dom.js";
import { admits, hiddenNote } from "./filter.js";

/** A column is this wide, unless there are so many that they must share the room. */
const COLUMN_PX = 18;

/**
 * @param {Landing | undefined} landing
 * @param {string | undefined} lit the key of the row that has the pointer or the focus
 */
export function branches(landing, lit) {
  if (!landing) return [];
  const all = landing.waves.flatMap(({ pieces }) => pieces);
  if (all.length + landing.notes.length === 0) return [];
  const shown = all.filter((piece) => admits(piece) && rivalsOf(piece).length > 0);
  const met = new Set(shown.flatMap((piece) => [piece.number, ...rivalsOf(piece)]));
  const inMatrix = all.filter(({ number }) => met.has(number));
  const columns = new Map(inMatrix.map(({ number }, column) => [number, column]));
  const chosen = all.find((piece) => keyOf(piece) === lit);

  const waves = landing.waves.flatMap(({ title, remark, pieces }) => {
    const rows = pieces.filter(admits).map((piece) => row(piece, columns, chosen));
    if (rows.length === 0) return [];
    const heading = make("h3", "", title, " ", make("span", "faint", remark));
    return [keyed(title, make("div", "wave", heading, ...rows))];
  });
  const notes = landing.notes.map((note) => sentence("note", note));
  const matrix = make("div", "matrix", ...waves);
  if (columns.size > 0) {
    matrix.prepend(numbers(columns));
    matrix.append(caption(chosen, all));
  }
  return [card("Branches", landing.tally, matrix, ...hiddenNote(all, "branch", "branches"), ...notes)];
}

/**
 * Names the chosen row's rivals, whose own rows may be out of view.
 * @param {Piece | undefined} chosen
 * @param {Piece[]} all in the order of their numbers
 */
function caption(chosen, all) {
  let text = "Point at a row to name its conflicts, or open it.";
  if (chosen) {
    const rivals = rivalsOf(chosen).map((number) => `${number} ${shortName(all[number - 1])}`);
    text = `${shortName(chosen)} collides with ${rivals.join(", ") || "no other branch"}`;
  }
  const line = make("p", "caption", text);
  line.ariaHidden = "true";
  return line;
}

/** @param {Piece} piece */
function rivalsOf({ conflicts, breaks }) {
  return [...conflicts, ...breaks];
}

/** @param {Piece} piece */
function shortName({ name }) {
  return name.replace(/^origin\//, "");
}

/** @param {Piece} piece */
function keyOf(piece) {
  return `piece ${piece.name}`;
}

/**
 * @param {Piece} piece
 * @param {Map<number, number>} columns the column of each piece's number
 * @param {Piece | undefined} chosen
 */
function row(piece, columns, chosen) {
  const label = make(
    "span",
    "label",
    make("strong", "", shortName(piece)),
    " ",
    ...(piece.flag ? [toned("span", "flag")(piece.flag), " "] : []),
    inItsDirection(make("span", "faint", piece.about)),
  );
  const summary = make(
    "summary",
    "",
    make("span", "number", String(piece.number)),
    label,
    make("span", "spoken", piece.in_brief),
    ...(columns.size > 0 ? [cells(piece, columns, chosen)] : []),
  );
  const facts = piece.facts.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]);
  const details = make("details", "piece lights", summary, make("dl", "", ...facts));
  if (chosen && rivalsOf(chosen).includes(piece.number)) {
    details.classList.add("rival");
  }
  return keyed(keyOf(piece), details);
}

/**
 * One row of the matrix, in which each cell is a unit square.
 * @param {Piece} piece
 * @param {Map<number, number>} columns
 * @param {Piece | undefined} chosen
 */
function cells(piece, columns, chosen) {
  /** @type {(kind: string, numbers: number[], outline: string) => SVGElement} */
  const marks = (kind, numbers, outline) => {
    const drawn = numbers.filter((number) => columns.has(number));
    return shape("path", { class: kind, d: drawn.map((it) => `M${columns.get(it)} 0${outline}`).join("") });
  };
  const whole = "h1v1h-1z";
  const everyOther = [...columns.keys()].filter((_, column) => column % 2 === 0);
  return strip(
    columns,
    { viewBox: `0 0 ${columns.size} 1`, preserveAspectRatio: "none" },
    marks("stripe", everyOther, whole),
    marks("chosen", chosen ? [chosen.number] : [], whole),
    marks("itself", [piece.number], "m.35 .4h.3v.2h-.3z"),
    marks("conflict", piece.conflicts, "m.12 .22h.76v.56h-.76z"),
    marks("break", piece.breaks, "m.5 .16l.46 .34l-.46 .34l-.46 -.34z"),
  );
}

/** @param {Map<number, number>} columns */
function numbers(columns) {
  const roomForNumbers = oneColumn.matches ? 7 : 14;
  const step = Math.ceil(columns.size / roomForNumbers);
  const labels = [...columns]
    .filter(([, column]) => column % step === Math.floor(step / 2))
    .map(([number, column]) => {
      return shape("text", { x: `${(100 * (column + 0.5)) / columns.size}%`, y: "70%" }, String(number));
    });
  const key = make(
    "span",
    "key",
    make("span", "danger", "■ git would stop"),
    make("span", "danger", "◆ merges, but breaks"),
  );
  const heading = make("div", "columns", key, strip(columns, {}, ...labels));
  heading.ariaHidden = "true";
  return heading;
}

/**
 * @param {Map<number, number>} columns
 * @param {Record<string, string>} attributes
 * @param {...SVGElement} parts
 */
function strip(columns, attributes, ...parts) {
  const width = String(columns.size * COLUMN_PX);
  return shape("svg", { ...attributes, width, "aria-hidden": "true" }, ...parts);
}
