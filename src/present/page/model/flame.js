// Stacks merged by function, from the outermost frame or from the innermost.
import { addTally, emptyTally } from "#page/model/share.js";
import { foldLibraries, functionOf } from "#page/model/stacks.js";

/** @typedef {import("#page/model/stacks.js").Path} Path */
/**
 * @typedef {object} Branch
 * @property {number} function -1 at the root
 * @property {Branch | null} parent
 * @property {Map<number, Branch>} children
 * @property {Tally} tally
 * @property {Map<number, number>} frames seconds by frame
 */

/** @param {number} index @param {Branch | null} parent @returns {Branch} */
const newBranch = (index, parent) => ({ function: index, parent, children: new Map(), tally: emptyTally(), frames: new Map() });

/** @param {Profile} profile @param {Path[]} paths @param {{ bottomUp: boolean, folded: boolean }} options */
export function buildFlame(profile, paths, { bottomUp, folded }) {
  const root = newBranch(-1, null);
  for (const path of paths) {
    const frames = folded ? foldLibraries(profile, path.frames) : path.frames;
    let branch = root;
    addTally(root.tally, path.tally);
    for (const frame of bottomUp ? frames.toReversed() : frames) {
      const index = profile.frames.function[frame];
      const child = branch.children.get(index) ?? newBranch(index, branch);
      branch.children.set(index, child);
      addTally(child.tally, path.tally);
      child.frames.set(frame, (child.frames.get(frame) ?? 0) + path.tally.seconds);
      branch = child;
    }
  }
  return root;
}

/** The longest first. @param {Branch} branch */
export const childrenOf = (branch) => [...branch.children.values()].sort((a, b) => b.tally.seconds - a.tally.seconds);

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
    const child = branch.children.get(Number(step));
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
