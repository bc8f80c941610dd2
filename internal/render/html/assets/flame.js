// @ts-check
// The flame graph: zoom, search, keys, and the links to and from the findings.
// Names from the program reach the page only as text nodes and attributes.
"use strict";

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} tone
 * @property {number} [finding] the rank of the finding that its time belongs to
 * @property {number} depth
 * @property {number} seconds
 * @property {number} start the seconds to its left
 * @property {Frame} [parent]
 * @property {Frame[]} children
 */

/** @type {Record<string, string>} */
const TONES = {
  gc: "garbage collection",
  line: "scheduler time charged to this line",
  measured: "scheduler, measured",
  estimated: "scheduler, estimated to belong here",
  unattributed: "scheduler, tied to no line",
};
const NARROWEST_BOX_PX = 2;
const NARROWEST_LABEL_PX = 28;
const LETTER_PX = 7;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const graph = byId("flame-graph");
const search = /** @type {HTMLInputElement} */ (byId("flame-search"));
const allFrames = link(JSON.parse(byId("flame-data").textContent ?? ""));
const root = allFrames[0];

/** The frame that fills the width, the one that keys move from, and the finding picked out. */
const view = { zoom: root, cursor: root, finding: 0 };
/** @type {Map<Frame, HTMLElement>} */
const boxes = new Map();

/**
 * Makes a tree of frames that are listed parents first.
 * @param {Frame[]} list
 * @returns {Frame[]}
 */
function link(list) {
  /** @type {Frame[]} */
  const path = [];
  for (const frame of list) {
    const parent = path[frame.depth - 1];
    const left = parent?.children.at(-1);
    frame.start = left ? left.start + left.seconds : (parent?.start ?? 0);
    frame.parent = parent;
    frame.children = [];
    parent?.children.push(frame);
    path[frame.depth] = frame;
  }
  return list;
}

/** @param {number} seconds */
function shareOfCPU(seconds) {
  const percent = (100 * seconds) / root.seconds;
  return `${percent < 0.05 ? "<0.1" : percent.toFixed(1)}% of CPU`;
}

/** @param {Frame} frame */
const summarize = (frame) => [shareOfCPU(frame.seconds), TONES[frame.tone]].filter(Boolean).join(" · ");

/** @param {Frame} frame */
const matches = (frame) => search.value !== "" && frame.name.toLowerCase().includes(search.value.toLowerCase());

/**
 * Counts nested matches once.
 * @param {Frame} frame
 * @returns {number}
 */
function matchedSeconds(frame) {
  return matches(frame) ? frame.seconds : frame.children.reduce((sum, child) => sum + matchedSeconds(child), 0);
}

/**
 * @param {string} tag
 * @param {string} text
 */
function element(tag, text) {
  const node = document.createElement(tag);
  node.textContent = text;
  return node;
}

/** @param {Frame} frame */
function describe(frame) {
  byId("flame-detail").replaceChildren(element("code", frame.name), element("b", summarize(frame)));
  if (frame.finding) {
    const back = element("a", `Finding ${frame.finding}`);
    back.setAttribute("href", `#finding-${frame.finding}`);
    byId("flame-detail").append(back);
  }
}

/**
 * Drops a function's import path, and its package too if room is short.
 * @param {Frame} frame
 * @param {number} pixels the width of its box
 */
function label(frame, pixels) {
  if (pixels < NARROWEST_LABEL_PX) return "";
  if (frame.tone === "line") return frame.name;
  const name = frame.name.replace(/^[\w.~/-]*\//, "");
  return name.length * LETTER_PX > pixels ? name.replace(/^\w+\./, "") : name;
}

/**
 * @param {Frame} frame
 * @param {number} pixels the width of the whole graph
 */
function addBox(frame, pixels) {
  const above = frame.depth < view.zoom.depth;
  const left = above ? 0 : (frame.start - view.zoom.start) / view.zoom.seconds;
  const width = above ? 1 : frame.seconds / view.zoom.seconds;
  const box = element("button", label(frame, width * pixels));
  box.className = `frame ${frame.tone}`;
  box.classList.toggle("match", matches(frame));
  box.classList.toggle("dim", view.finding ? frame.finding !== view.finding : above);
  box.style.cssText = `left:${100 * left}%;width:${100 * width}%;--depth:${frame.depth}`;
  box.title = `${frame.name}\n${summarize(frame)}`;
  box.setAttribute("aria-label", box.title);
  box.tabIndex = -1;
  box.onmouseenter = box.onfocus = () => describe(frame);
  box.onclick = () => show({ zoom: frame, cursor: frame });
  boxes.set(frame, box);
}

function draw() {
  const pixels = graph.clientWidth;
  const narrowest = (view.zoom.seconds * NARROWEST_BOX_PX) / pixels;
  const hadFocus = graph.contains(document.activeElement);
  boxes.clear();
  for (let frame = view.zoom.parent; frame; frame = frame.parent) addBox(frame, pixels);
  let rows = 0;
  const pending = [view.zoom];
  for (const frame of pending) {
    addBox(frame, pixels);
    rows = frame.depth + 1;
    pending.push(...frame.children.filter((child) => child.seconds >= narrowest));
  }
  graph.style.setProperty("--rows", String(rows));
  graph.replaceChildren(...boxes.values());
  moveCursor(boxes.has(view.cursor) ? view.cursor : view.zoom, hadFocus);

  const found = matchedSeconds(root);
  byId("flame-matches").textContent = search.value && (found ? `Matches hold ${shareOfCPU(found)}` : "No match");
}

/**
 * The graph is one tab stop, which follows the cursor.
 * @param {Frame} frame
 * @param {boolean} focus
 */
function moveCursor(frame, focus) {
  boxes.get(view.cursor)?.setAttribute("tabindex", "-1");
  view.cursor = frame;
  boxes.get(frame)?.setAttribute("tabindex", "0");
  if (focus) boxes.get(frame)?.focus();
  describe(frame);
}

/** @param {Partial<typeof view>} change */
function show(change) {
  Object.assign(view, change);
  draw();
}

function reset() {
  search.value = "";
  show({ zoom: root, cursor: root, finding: 0 });
}

/**
 * Dims all but a finding's frames, and goes to its line, or else to its widest frame.
 * @param {number} finding
 */
function showFinding(finding) {
  const own = allFrames.filter((frame) => frame.finding === finding).sort((a, b) => b.seconds - a.seconds);
  const lines = own.filter((frame) => frame.tone === "line");
  const place = byId(`finding-${finding}`).dataset.place;
  const cursor = lines.find((frame) => frame.name.split("  ")[0] === place) ?? lines[0] ?? own[0] ?? root;
  const readable = (graph.clientWidth * cursor.seconds) / root.seconds >= 3 * NARROWEST_LABEL_PX;
  search.value = "";
  show({ zoom: readable ? root : cursor, cursor, finding: own.length ? finding : 0 });
  byId("flame").scrollIntoView();
  moveCursor(cursor, true);
}

/**
 * @param {string} key
 * @returns {Frame | undefined}
 */
function neighbour(key) {
  const { cursor } = view;
  const row = [...boxes.keys()].filter((frame) => frame.depth === cursor.depth);
  return {
    ArrowUp: cursor.parent,
    ArrowDown: cursor.children.find((child) => boxes.has(child)),
    ArrowLeft: row[row.indexOf(cursor) - 1],
    ArrowRight: row[row.indexOf(cursor) + 1],
  }[key];
}

graph.addEventListener("keydown", (event) => {
  if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
  event.preventDefault();
  moveCursor(neighbour(event.key) ?? view.cursor, true);
});
graph.addEventListener("mouseleave", () => describe(view.cursor));
byId("flame").addEventListener("keydown", (event) => event.key === "Escape" && reset());
byId("flame-reset").addEventListener("click", reset);
search.addEventListener("input", () => show({ finding: 0 }));
window.addEventListener("resize", draw);
for (const button of document.querySelectorAll("a[data-finding]")) {
  button.addEventListener("click", (event) => {
    event.preventDefault();
    showFinding(Number(button.getAttribute("data-finding")));
  });
}
draw();
