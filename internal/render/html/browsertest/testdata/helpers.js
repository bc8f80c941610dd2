// Functions for the expressions in the browser tests.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

/** Returns an element's text if it is on the screen, and nothing covers it. */
const seen = (element) => {
  const box = element.getBoundingClientRect();
  const onTop = document.elementFromPoint(box.left + 5, box.top + 5);
  return element.contains(onTop) ? element.textContent : "off screen";
};

/** Resolves once the page has handled a change of size. */
const redrawn = () => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));

/** Resolves once the page has handled the browser's Back. */
const goBack = () =>
  new Promise((resolve) => {
    addEventListener("popstate", resolve, { once: true });
    history.back();
  });

/** Returns the label of the deepest frame that fills the flame graph. */
const zoomedFrame = () => {
  const full = $$(".frame").filter((frame) => frame.style.width === "100%");
  return full.sort((a, b) => b.offsetTop - a.offsetTop)[0].textContent;
};

/** Returns the text nodes that are shown. */
const textNodes = () => {
  const nodes = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.data.trim() !== "" && node.parentElement.checkVisibility()) nodes.push(node);
  }
  return nodes;
};

/** Returns the boxes of a part of a text node, one for each line that it is on. */
const boxesOf = (node, start, end) => {
  const range = new Range();
  range.setStart(node, start);
  range.setEnd(node, end);
  return [...range.getClientRects()].filter((box) => box.width > 0);
};

/** Returns the words and numbers that are split over two lines, though they are short enough to fit on one. */
const brokenWords = () => {
  const longestWord = 20;
  const broken = [];
  for (const node of textNodes()) {
    for (const { 0: word, index } of node.data.matchAll(/[A-Za-z0-9]+/g)) {
      const tops = new Set(boxesOf(node, index, index + word.length).map((box) => box.top));
      if (word.length <= longestWord && tops.size > 1) broken.push(word);
    }
  }
  return broken;
};

/** Returns the pairs of texts that are drawn over each other. Text that its box cuts off is left out. */
const overlappingText = () => {
  const slack = 3;
  const texts = textNodes()
    .filter((node) => !node.parentElement.closest(".frame, .lane, .wakes .quote, .command, nav"))
    .flatMap((node) => boxesOf(node, 0, node.length).map((box) => ({ box, text: node.data.trim() })));
  const overlap = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack;
  return texts.flatMap((a, i) =>
    texts.slice(i + 1).filter((b) => overlap(a.box, b.box)).map((b) => `"${a.text}" and "${b.text}"`),
  );
};

/** Returns the pairs of elements whose backgrounds are hard to tell apart, or "none". */
const similarColours = (...selectors) => {
  const leastDistance = 60;
  const colour = (selector) => getComputedStyle($(selector)).backgroundColor.match(/\d+/g).slice(0, 3);
  const distance = (a, b) => Math.hypot(...colour(a).map((value, i) => value - colour(b)[i]));
  const pairs = selectors.flatMap((a, i) =>
    selectors.slice(i + 1).filter((b) => distance(a, b) < leastDistance).map((b) => `${a} and ${b}`),
  );
  return pairs.join(", ") || "none";
};
