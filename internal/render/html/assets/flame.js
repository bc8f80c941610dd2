// @ts-check
// The flame graph: zoom, search, keys, history, and the links to and from the findings.
// Names from the program reach the page only as text nodes and attributes.
"use strict";

/**
 * A box of the graph. flame.go describes the fields that come with the page.
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} tone
 * @property {string} [evidence]
 * @property {string} [finding]
 * @property {string} [place]
 * @property {number} depth
 * @property {number} seconds
 * @property {number} start the seconds to its left
 * @property {Frame} [parent]
 * @property {Frame[]} children
 */

/** @typedef {{id: string, rule: string, title: string, anchor: string, place: string, seconds: number}} Finding */

/** What the tones and the kinds of evidence mean. @type {Record<string, string>} */
const MEANINGS = {
  line: "the runtime's time that is charged to this line",
  scheduler: "scheduler",
  gc: "garbage collection",
  allocation: "allocation",
  syscall: "system calls",
  cgo: "C calls",
  atomic: "contended atomics",
  estimated: "estimated to belong here",
  unattributed: "tied to no line",
};
const NARROWEST_BOX_PX = 2;
const NARROWEST_LABEL_PX = 28;
const READABLE_PX = 84;
const LETTER_PX = 7;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const graph = byId("flame-graph");
const searchBox = /** @type {HTMLInputElement} */ (byId("flame-search"));

/** @type {{frames: Frame[], findings: Finding[], isCut: boolean}} */
const data = JSON.parse(byId("flame-data").textContent ?? "");
linkFrames(data.frames);
const root = data.frames[0];

/** The frame that fills the width, and the one that keys move from. */
const view = { zoom: root, cursor: root };
/** The result of the search. */
let found = search("");
/** The frame that the line below the graph is about. @type {Frame | undefined} */
let described;
/** The frames that are drawn. @type {Map<Frame, HTMLElement>} */
const boxes = new Map();

/**
 * Makes a tree of frames that are listed parents first.
 * @param {Frame[]} frames
 */
function linkFrames(frames) {
  /** @type {Frame[]} */
  const path = [];
  for (const frame of frames) {
    const parent = path[frame.depth - 1];
    const left = parent?.children.at(-1);
    frame.start = left ? left.start + left.seconds : (parent?.start ?? 0);
    frame.parent = parent;
    frame.children = [];
    parent?.children.push(frame);
    path[frame.depth] = frame;
  }
}

// Names and figures.

/** @param {number} seconds */
function shareOfCPU(seconds) {
  const percent = (100 * seconds) / root.seconds;
  return `${percent < 0.05 ? "<0.1" : percent.toFixed(1)}% of CPU`;
}

/** @param {Frame} frame */
function summarize(frame) {
  const parts = [shareOfCPU(frame.seconds), MEANINGS[frame.tone], MEANINGS[frame.evidence ?? ""]];
  return parts.filter(Boolean).join(" · ");
}

/**
 * Returns a function's name as its callers write it: with its package's name, but not its import path.
 * @param {Frame} frame
 */
function shortName(frame) {
  if (frame.tone === "line") return frame.name;
  // A module's major version, as in "echo/v4" or "yaml.v3", is no part of its package's name.
  // A module's path never ends in "/v1", so that is a package.
  const unversioned = frame.name.replace(/^([\w.~/-]+)(\/v([2-9]|\d\d+)|%2ev\d+)\./, "$1.");
  return unversioned.replace(/^[\w.~/-]*\//, "");
}

/**
 * Returns the text of a box, which loses its package too if room is short.
 * @param {Frame} frame
 * @param {number} pixels the width of its box
 */
function label(frame, pixels) {
  if (pixels < NARROWEST_LABEL_PX) return "";
  const name = shortName(frame);
  const fits = name.length * LETTER_PX <= pixels;
  return fits || frame.tone === "line" ? name : name.replace(/^[\w-]+\./, "");
}

// Searching.

/**
 * Returns a test of whether a frame matches a text. "main.go:2" is a line, so it does not match "main.go:20".
 * @param {string} query in lower case
 * @returns {(frame: Frame) => boolean}
 */
function textMatcher(query) {
  if (/:\d+$/.test(query)) {
    return (frame) => (frame.place ?? "").toLowerCase().endsWith(query);
  }
  return (frame) => {
    // A line is matched by its file and not by its source, or a call would count once more for being named there.
    const names = frame.place ? [frame.place] : [frame.name, shortName(frame)];
    return names.some((name) => name.toLowerCase().includes(query));
  };
}

/**
 * Finds the frames of the findings that a text names, or else the frames whose names hold it.
 * Its matches are the outermost such frames, so that no time counts twice, with the widest first.
 * @param {string} text
 */
function search(text) {
  const query = text.trim().toLowerCase();
  const findings = data.findings.filter((finding) => [finding.id, finding.rule, finding.title].includes(query));
  let isMatch = textMatcher(query);
  if (findings.length > 0 || query === "") {
    isMatch = (frame) => findings.some((finding) => finding.id === frame.finding);
  }

  /** @type {(frame: Frame) => Frame[]} */
  const outermost = (frame) => (isMatch(frame) ? [frame] : frame.children.flatMap(outermost));
  const matches = outermost(root).sort((a, b) => b.seconds - a.seconds);
  return { query, findings, isMatch, matches };
}

function describeSearch() {
  /** @param {{seconds: number}[]} list */
  const total = (list) => shareOfCPU(list.reduce((sum, item) => sum + item.seconds, 0));
  const { query, findings, matches } = found;
  const index = matches.indexOf(view.cursor);
  const step = index < 0 ? "" : ` (match ${index + 1} of ${matches.length})`;
  if (findings.length > 0) {
    return `${total(findings)} belongs to ${findings.map((finding) => finding.title).join(" and ")}${step}`;
  }
  if (matches.length > 0) {
    return `Matches hold ${data.isCut ? "at least " : ""}${total(matches)}${step}`;
  }
  return query === "" ? "" : "No match";
}

/** @param {number} direction 1 for the next match, or -1 for the previous one */
function stepToMatch(direction) {
  const { matches } = found;
  if (matches.length === 0) return;
  const index = matches.indexOf(view.cursor);
  const next = index < 0 && direction < 0 ? -1 : (index + direction) % matches.length;
  reveal(/** @type {Frame} */ (matches.at(next)));
}

// Drawing.

/**
 * @param {string} tag
 * @param {string} text
 */
function element(tag, text) {
  const node = document.createElement(tag);
  node.textContent = text;
  return node;
}

/**
 * Writes the line below the graph.
 * @param {Frame} frame
 */
function describe(frame) {
  // Writing it again would take the focus from its link.
  if (frame === described) return;
  described = frame;
  byId("flame-detail").replaceChildren(element("code", frame.name), element("b", summarize(frame)));
  const finding = data.findings.find(({ id }) => id === frame.finding);
  if (finding) {
    const link = element("a", `Part of ${finding.title}, ${finding.rule}`);
    link.setAttribute("href", `#${finding.anchor}`);
    byId("flame-detail").append(link);
  }
}

/**
 * @param {Frame} frame
 * @param {number} pixels the width of the whole graph
 */
function addBox(frame, pixels) {
  const isAboveZoom = frame.depth < view.zoom.depth;
  const left = isAboveZoom ? 0 : (frame.start - view.zoom.start) / view.zoom.seconds;
  const width = isAboveZoom ? 1 : frame.seconds / view.zoom.seconds;
  const box = element("button", label(frame, width * pixels));
  box.className = `frame ${frame.tone} ${frame.evidence ?? ""}`;
  if (found.findings.length > 0) {
    // A finding's frames keep their colours, which say what its cost is made of.
    box.classList.toggle("dim", !found.isMatch(frame));
  } else {
    box.classList.toggle("dim", isAboveZoom);
    box.classList.toggle("match", found.isMatch(frame));
  }
  box.classList.toggle("current", frame === view.cursor && found.matches.includes(frame));
  box.style.cssText = `left:${100 * left}%;width:${100 * width}%;--depth:${frame.depth}`;
  box.title = `${frame.name}\n${summarize(frame)}`;
  box.setAttribute("aria-label", box.title);
  box.tabIndex = -1;
  // A box that is drawn under a resting mouse must not take the description from the keyboard's frame.
  box.onmousemove = () => describe(frame);
  box.onfocus = () => describe(frame);
  box.onclick = () => show(frame, frame);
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
  byId("flame-matches").textContent = describeSearch();
}

// Moving about.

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

/** Returns what the browser's history keeps of the view. */
const historyState = () => ({ zoom: data.frames.indexOf(view.zoom) });

/**
 * Changes the view. Each new zoom is an entry in the browser's history, so Back undoes it.
 * @param {Frame} zoom
 * @param {Frame} cursor
 */
function show(zoom, cursor) {
  const isNewZoom = zoom !== view.zoom;
  view.zoom = zoom;
  view.cursor = cursor;
  if (isNewZoom) history.pushState(historyState(), "");
  draw();
}

/**
 * Scrolls to a frame, and zooms in only as far as it takes to read its name.
 * @param {Frame} frame
 */
function reveal(frame) {
  let zoom = frame;
  while (zoom.parent && (graph.clientWidth * frame.seconds) / zoom.parent.seconds >= READABLE_PX) {
    zoom = zoom.parent;
  }
  show(zoom, frame);
  const box = /** @type {HTMLElement} */ (boxes.get(frame));
  const scroller = byId("flame-window");
  scroller.scrollTop = box.offsetTop - scroller.clientHeight / 3;
  box.scrollIntoView({ block: "nearest" });
}

/** @param {string} text */
function setSearch(text) {
  searchBox.value = text;
  found = search(text);
}

function reset() {
  setSearch("");
  show(root, root);
  byId("flame-window").scrollTop = 0;
}

/**
 * Searches for a finding, and goes to its line, or else to its widest frame.
 * @param {Finding} finding
 */
function showFinding(finding) {
  setSearch(finding.title);
  const frame = found.matches.find(({ place }) => place === finding.place) ?? found.matches[0] ?? root;
  reveal(frame);
  byId("flame").scrollIntoView();
  moveCursor(frame, true);
}

/**
 * Returns the frame that an arrow key leads to.
 * @param {string} key
 * @returns {Frame | undefined}
 */
function neighbour(key) {
  const { cursor } = view;
  const row = [...boxes.keys()].filter((frame) => frame.depth === cursor.depth);
  switch (key) {
    case "ArrowUp":
      return cursor.parent;
    case "ArrowDown":
      return cursor.children.find((child) => boxes.has(child));
    case "ArrowLeft":
      return row[row.indexOf(cursor) - 1];
    default:
      return row[row.indexOf(cursor) + 1];
  }
}

// Events.

graph.addEventListener("keydown", (event) => {
  if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
  event.preventDefault();
  moveCursor(neighbour(event.key) ?? view.cursor, true);
});
graph.addEventListener("mouseleave", () => describe(view.cursor));
byId("flame").addEventListener("keydown", (event) => {
  if (event.key === "Escape") reset();
});
byId("flame-reset").addEventListener("click", reset);
byId("flame-next").addEventListener("click", () => stepToMatch(1));
byId("flame-previous").addEventListener("click", () => stepToMatch(-1));
searchBox.addEventListener("input", () => {
  found = search(searchBox.value);
  show(view.zoom, root);
});
searchBox.addEventListener("keydown", (event) => {
  if (event.key === "Enter") stepToMatch(event.shiftKey ? -1 : 1);
});
for (const link of document.querySelectorAll("a[data-finding]")) {
  const finding = data.findings.find(({ id }) => id === link.getAttribute("data-finding"));
  link.addEventListener("click", (event) => {
    event.preventDefault();
    if (finding) showFinding(finding);
  });
}
window.addEventListener("resize", draw);
window.addEventListener("popstate", (event) => {
  if (!event.state) {
    // A link within the page made a new entry, which keeps the zoom as it is.
    history.replaceState(historyState(), "");
    return;
  }
  view.zoom = data.frames[event.state.zoom] ?? root;
  view.cursor = view.zoom;
  draw();
});

history.replaceState(historyState(), "");
draw();
