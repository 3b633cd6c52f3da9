// Sessions on the left, folders on the right, and a line for each session's files in a folder.

/** @import { Row, Tone } from "./scene.js" */

/** @typedef {{ row: Row, files: number, tone: Tone }} Link */
/** @typedef {{ path: string, links: Link[], overlaps: Set<string>, tone: Tone }} Folder */

import { count, keyed, make, shape } from "./dom.js";

/** More lines than these make could not be followed. Overlaps and shared folders are kept first. */
const MAX_FOLDERS = 14;
const MAX_SESSIONS = 14;
/** @type {Record<Tone, number>} */
const SEVERITY = { faint: 0, plain: 0, good: 0, fresh: 0, warning: 1, danger: 2 };

/** @type {(a: Tone, b: Tone) => Tone} */
const worse = (a, b) => (SEVERITY[b] > SEVERITY[a] ? b : a);

/**
 * @param {Row[]} rows
 * @returns {Folder[]} the most contended first
 */
function foldersOf(rows) {
  /** @type {Map<string, Folder>} */
  const folders = new Map();
  for (const row of rows) {
    for (const file of row.files) {
      const cut = file.text.lastIndexOf("/") + 1;
      const path = file.text.slice(0, cut) || "./";
      const folder = folders.get(path) ?? { path, links: [], overlaps: new Set(), tone: "plain" };
      folders.set(path, folder);
      if (folder.links.at(-1)?.row !== row) folder.links.push({ row, files: 0, tone: "plain" });
      const link = folder.links[folder.links.length - 1];
      const { tone } = file;
      link.files += 1;
      link.tone = worse(link.tone, tone);
      folder.tone = worse(folder.tone, tone);
      if (SEVERITY[tone] > 0) folder.overlaps.add(file.text.slice(cut));
    }
  }
  return [...folders.values()].sort(
    (a, b) => SEVERITY[b.tone] - SEVERITY[a.tone] || b.links.length - a.links.length,
  );
}

/**
 * @param {Row[]} allRows
 * @param {(row: Row) => boolean} admits the filter
 * @param {string | undefined} lit the key of the node whose lines stand out
 * @returns {Node[]}
 */
export function map(allRows, admits, lit) {
  const rows = allRows.filter(admits);
  const allFolders = foldersOf(rows);
  if (allFolders.length === 0) {
    const hasFiles = allRows.some(({ files }) => files.length > 0);
    const note = hasFiles
      ? "The filter hides every session that has files."
      : "No session has touched a file.";
    return [make("p", "note", note)];
  }
  const allLinks = allFolders.flatMap(({ links }) => links);
  const ranked = allLinks.toSorted((a, b) => SEVERITY[b.tone] - SEVERITY[a.tone]).map(({ row }) => row);
  const allSessions = [...new Set(ranked)];
  const kept = new Set(allSessions.slice(0, MAX_SESSIONS));
  const sessions = rows.filter((row) => kept.has(row));

  // Each folder sits level with the mean of its sessions, so that few lines cross.
  /** @param {Folder} folder */
  const level = ({ links }) => links.reduce((sum, { row }) => sum + sessions.indexOf(row), 0) / links.length;
  const folders = allFolders
    .map((folder) => ({ ...folder, links: folder.links.filter(({ row }) => kept.has(row)) }))
    .filter(({ links }) => links.length > 0)
    .slice(0, MAX_FOLDERS)
    .sort((a, b) => level(a) - level(b) || a.path.localeCompare(b.path));

  const [moreSessions, moreFolders] = [allSessions.length - kept.size, allFolders.length - folders.length];
  const left = `Not drawn: ${count(moreSessions, "session")}, ${count(moreFolders, "folder")}. Filter to see them.`;
  return [
    drawing(sessions, folders, lit),
    ...(moreSessions + moreFolders > 0 ? [make("p", "note", left)] : []),
  ];
}

/**
 * @param {Row[]} sessions
 * @param {Folder[]} folders
 * @param {string | undefined} lit
 */
function drawing(sessions, folders, lit) {
  const lines = shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });
  const sessionNodes = sessions.map(({ key, name, address }) =>
    node(key, "plain", name, make("span", "faint", address.slice(name.length))),
  );
  const folderNodes = folders.map(({ path, links, overlaps, tone }, place) => {
    const marks = overlaps.size > 0 ? [make("span", "marks", [...overlaps].join(", "))] : [];
    const folder = node(path, tone, make("code", "", path), ...marks);
    folder.title = links.map(({ row, files }) => `${row.address}: ${count(files, "file")}`).join("\n");
    for (const link of links) {
      const start = sessions.indexOf(link.row);
      const line = curve((start + 0.5) / sessions.length, (place + 0.5) / folders.length, link);
      // The marked lines are painted last.
      lines[SEVERITY[link.tone] > 0 ? "append" : "prepend"](line);
      line.classList.toggle("lit", lit === path || lit === link.row.key);
    }
    return folder;
  });
  const columns = [
    make("ul", "from", ...sessionNodes),
    make("div", "", lines),
    make("ul", "to", ...folderNodes),
  ];
  return make("div", "drawing", ...columns);
}

/**
 * @param {string} key
 * @param {Tone} tone
 * @param {...(Node | string)} label
 */
function node(key, tone, ...label) {
  const box = make("span", `node ${tone}`, ...label);
  box.tabIndex = 0;
  return keyed(key, make("li", "lights", box));
}

/**
 * Thicker for more files.
 * @param {number} from the height at which it starts, from 0 to 1
 * @param {number} to
 * @param {Link} link
 */
function curve(from, to, { files, tone }) {
  const d = `M0 ${from}C.5 ${from} .5 ${to} 1 ${to}`;
  return shape("path", { class: tone, d, "stroke-width": String(1.5 + Math.log2(files)) });
}
