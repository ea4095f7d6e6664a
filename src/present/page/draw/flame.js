// The flame graph as SVG, with the root at the top.
import { fitted, svg } from "#page/draw/dom.js";
import { FONT, inkOn } from "#page/draw/theme.js";
import { childrenOf, hottestFrame, lineage, matches } from "#page/model/flame.js";

/** @typedef {import("#page/model/flame.js").Branch} Branch */
/** @typedef {{ branch: Branch, x: number, y: number, width: number }} Box */

const ROW_HEIGHT = 22;
const MOST_ANCESTORS = 12;
const MOST_ROWS = 150;
const MOST_BOXES = 10000;

export const FLAME_COLOURS = {
  "your code": "#f0b44c", inlined: "#f7d79c", library: "#7fc1ec", "blocked, waiting or in the kernel": "#c3c9d2",
  "a language's runtime": "#6cc4a6", "unknown or not sampled": "#e08a5a", "search match": "#aa4499",
};

/** The branch and its nearest ancestors span the width. Recursion can fill every row with slivers, so
 * the narrowest are left out until the rest are few enough to draw.
 * @param {Branch} focus @param {number} width @param {number} narrowest in pixels
 * @returns {{ boxes: Box[], isCut: boolean }} */
export function layOutFlame(focus, width, narrowest = 0.5) {
  /** @type {Box[]} */
  const boxes = lineage(focus).slice(-MOST_ANCESTORS).map((branch, row) => ({ branch, x: 0, y: row * ROW_HEIGHT, width }));
  let isCut = false;
  for (let i = boxes.length - 1; i < boxes.length; i++) {
    if (boxes.length > MOST_BOXES) return layOutFlame(focus, width, 2 * narrowest);
    let { x } = boxes[i];
    const y = boxes[i].y + ROW_HEIGHT;
    for (const branch of childrenOf(boxes[i].branch)) {
      const own = (width * branch.tally.seconds) / focus.tally.seconds;
      if (own >= narrowest && y >= MOST_ROWS * ROW_HEIGHT) isCut = true;
      else if (own >= narrowest) boxes.push({ branch, x, y, width: own });
      x += own;
    }
  }
  return { boxes, isCut };
}

/** @param {Profile} profile @param {Branch} branch @param {string} search */
function colourOf(profile, branch, search) {
  const facts = profile.functions[branch.function];
  if (matches(facts, search)) return FLAME_COLOURS["search match"];
  if (facts.state || /^\[(waiting|idle)/.test(facts.name)) return FLAME_COLOURS["blocked, waiting or in the kernel"];
  if (facts.is_chore) return FLAME_COLOURS["a language's runtime"];
  if (!facts.module && profile.is_sampled) return FLAME_COLOURS["unknown or not sampled"];
  if (facts.library) return FLAME_COLOURS.library;
  return FLAME_COLOURS[profile.frames.inlined[hottestFrame(branch)] ? "inlined" : "your code"];
}

/**
 * @param {Profile} profile @param {Box[]} boxes @param {{ search: string, rootLabel: string, total: number }} options
 * @param {import("#page/draw/theme.js").Theme} theme @param {(box: Box) => import("#page/draw/dom.js").Attributes} behave
 */
export function drawFlame(profile, boxes, { search, rootLabel, total }, theme, behave = () => ({})) {
  const { width } = boxes[0];
  const height = boxes[boxes.length - 1].y + ROW_HEIGHT;
  return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT, "font-size": 12 },
    svg("rect", { width, height, fill: theme.paper }),
    boxes.map((box) => {
      const isRoot = box.branch.function < 0;
      const colour = isRoot ? theme.grid : colourOf(profile, box.branch, search);
      const name = isRoot ? rootLabel : profile.functions[box.branch.function].name;
      const labelled = isRoot ? name : `${name}  ${((100 * box.branch.tally.seconds) / total).toFixed(1)}%`;
      const label = fitted(labelled, box.width - 8) === labelled ? labelled : fitted(name, box.width - 8);
      return svg("g", { class: "box", transform: `translate(${box.x.toFixed(2)} ${box.y})`, ...behave(box) },
        svg("rect", { width: Math.max(box.width - 1, 0.5).toFixed(2), height: ROW_HEIGHT - 1, rx: 2, fill: colour }),
        label && svg("text", { x: 5, y: 15, fill: inkOn(colour), style: "white-space:pre" }, label));
    }));
}
