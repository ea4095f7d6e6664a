// Stacks merged by function, from the outermost frame or from the innermost.
import { addTally, emptyTally } from "#page/model/share.js";
import { foldLibraries, functionOf } from "#page/model/stacks.js";

/** @typedef {import("#page/model/stacks.js").Path} Path */
/** @typedef {{ frames: number[], tally: Tally }} Trail its frames are in the order of the graph's rows */
/**
 * @typedef {object} Branch
 * @property {number} function -1 at the root
 * @property {Branch | null} parent
 * @property {number} depth how many frames lead to it
 * @property {Tally} tally
 * @property {Map<number, number>} frames seconds by frame
 * @property {Profile} profile
 * @property {Trail[]} trails those that go on beyond it, until its children are made
 * @property {Map<number, Branch>} children
 */

/** @param {Profile} profile @param {number} index @param {Branch | null} parent @returns {Branch} */
const newBranch = (profile, index, parent) => ({
  function: index, parent, depth: parent ? parent.depth + 1 : 0, tally: emptyTally(), frames: new Map(), profile, trails: [], children: new Map(),
});

/** Children are made when they are first wanted: under recursion, a whole bottom-up graph has a branch for each frame of each sample.
 * @param {Branch} branch */
function opened(branch) {
  const { profile, depth, children } = branch;
  for (const trail of branch.trails.splice(0)) {
    const frame = trail.frames[depth];
    const index = profile.frames.function[frame];
    const child = children.get(index) ?? newBranch(profile, index, branch);
    children.set(index, child);
    addTally(child.tally, trail.tally);
    child.frames.set(frame, (child.frames.get(frame) ?? 0) + trail.tally.seconds);
    if (depth + 1 < trail.frames.length) child.trails.push(trail);
  }
  return children;
}

/** @param {Profile} profile @param {Path[]} paths @param {{ bottomUp: boolean, folded: boolean }} options */
export function buildFlame(profile, paths, { bottomUp, folded }) {
  const root = newBranch(profile, -1, null);
  for (const { frames, tally } of paths) {
    const shown = folded ? foldLibraries(profile, frames) : frames;
    addTally(root.tally, tally);
    if (shown.length) root.trails.push({ frames: bottomUp ? shown.toReversed() : shown, tally });
  }
  return root;
}

/** The longest first. @param {Branch} branch */
export const childrenOf = (branch) => [...opened(branch).values()].sort((a, b) => b.tally.seconds - a.tally.seconds);

/** From the root down to it. @param {Branch} branch */
export function lineage(branch) {
  const branches = [];
  for (let at = /** @type {Branch | null} */ (branch); at; at = at.parent) branches.push(at);
  return branches.reverse();
}

/** @param {Branch} branch */
export const addressOf = (branch) => lineage(branch).slice(1).map((at) => at.function).join(".");

/** As far as the address still leads. @param {Branch} root @param {string} address */
export function branchAt(root, address) {
  let branch = root;
  for (const step of address ? address.split(".") : []) {
    const child = opened(branch).get(Number(step));
    if (!child) break;
    branch = child;
  }
  return branch;
}

/** The frame of the branch with the most time. @param {Branch} branch */
export const hottestFrame = (branch) => [...branch.frames].sort((a, b) => b[1] - a[1])[0]?.[0];

/** @param {FunctionFacts} facts @param {string} text */
export const matches = (facts, text) => text !== "" && (facts.full_name ?? facts.name).toLowerCase().includes(text.toLowerCase());

/** Each stack counts once, folded or not. @param {Profile} profile @param {Path[]} paths @param {string} text */
export function tallyMatches(profile, paths, text) {
  const found = new Set(profile.functions.filter((facts) => matches(facts, text)));
  const tally = emptyTally();
  for (const path of paths) if (path.frames.some((frame) => found.has(functionOf(profile, frame)))) addTally(tally, path.tally);
  return tally;
}
