// The samples of a kind of time and a span, added up by stack.
import { addTally, emptyTally, overlap } from "#page/model/share.js";

/** @typedef {{ frames: number[], tally: Tally }} Path frames are outermost first */
/** @typedef {{ paths: Path[], whole: Population }} Selection */
/** @typedef {{ time: "wall" | "cpu", threads: string, span: Span | null }} Filter */

/** @param {Profile} profile @param {number} frame */
export const functionOf = (profile, frame) => profile.functions[profile.frames.function[frame]];

/** @param {Profile} profile @param {Map<number, Tally>} byNode @returns {Path[]} */
function pathsOf({ nodes }, byNode) {
  return [...byNode].map(([leaf, tally]) => {
    const frames = [];
    for (let node = leaf; node >= 0; node -= nodes.back[node]) frames.push(nodes.frame[node]);
    return { frames: frames.reverse(), tally };
  });
}

/** @param {Profile} profile @param {Filter} filter @returns {Selection} */
export function selectSamples(profile, { time, threads, span }) {
  const { unit_s: unit, entries, work } = profile[time];
  const whole = { ...emptyTally(), runningSquares: 0, blockedSquares: 0 };
  const byNode = new Map();
  for (let i = 0, start = 0; i < entries.node.length; i++) {
    start += entries.start[i];
    if (threads !== "all" && (entries.part[i] === 0) !== (threads === "main")) continue;
    const part = overlap(span, unit * start, unit * (start + entries.seconds[i] + entries.slack[i]));
    if (part === 0) continue;
    const node = entries.node[i];
    const { state } = functionOf(profile, profile.nodes.frame[node]);
    const stratum = state === "blocked" ? "blocked" : "running";
    const tally = emptyTally();
    tally.seconds = part * unit * entries.seconds[i];
    tally.unsampled = part * unit * entries.unsampled[i];
    if (state === "unplaced") tally.unplaced = tally.unsampled;
    tally.samples = entries.samples[i] && Math.max(Math.floor(part * entries.samples[i]), 1);
    tally[stratum] = part * unit * Math.max(entries.seconds[i] - entries.certain[i], 0);
    // A sample that carries a preemption counts as less than one draw.
    const draws = entries.draws[i] / 100;
    whole[`${stratum}Squares`] += tally[stratum] ** 2 / Math.max(part * draws, Math.min(draws, 1));
    if (work && stratum === "running") {
      tally.measured = {
        flops: part * work.flops[i], ownVariance: part * work.own_error[i] ** 2, sharedError: part * work.shared_error[i],
        cpu: tally.seconds - part * unit * work.queued[i], unmeasured: part * unit * work.unmeasured[i], samples: part * entries.samples[i],
      };
    }
    addTally(whole, tally);
    if (byNode.has(node)) addTally(byNode.get(node), tally);
    else byNode.set(node, tally);
  }
  return { paths: pathsOf(profile, byNode), whole };
}

/** Where nothing was sampled, regions stand in for functions.
 * @param {Profile} profile @param {{ node: number, self_s: number, added?: boolean }[]} regions @returns {Selection} */
export function selectRegions(profile, regions) {
  const whole = { ...emptyTally(), runningSquares: 0, blockedSquares: 0 };
  const byNode = new Map();
  for (const region of regions.filter((row) => !row.added && row.self_s > 0)) {
    byNode.set(region.node, { ...emptyTally(), seconds: region.self_s + (byNode.get(region.node)?.seconds ?? 0) });
    whole.seconds += region.self_s;
  }
  return { paths: pathsOf(profile, byNode), whole };
}

/** Other threads are worth a first look only if they do most of the work. @param {Profile} profile */
export function busiestThreads({ cpu: { entries } }) {
  const lead = entries.seconds.reduce((sum, seconds, i) => sum + (entries.part[i] === 0 ? seconds : -seconds), 0);
  return lead < 0 ? "all" : "main";
}

/** Leaves out libraries' frames, except the one that the user's innermost function calls, as model/select/selection.c does.
 * @param {Profile} profile @param {number[]} frames */
export function foldLibraries(profile, frames) {
  const isLibrary = (/** @type {number} */ frame) => functionOf(profile, frame).library;
  const markers = frames.findLastIndex((frame) => functionOf(profile, frame).module) + 1;
  const own = frames.findLastIndex((frame, i) => i < markers && !isLibrary(frame));
  // With no code of the user's, show the first library that the thread's start-up code calls.
  const starter = functionOf(profile, frames[0]).module;
  const other = frames.findIndex((frame, i) => i < markers && functionOf(profile, frame).module !== starter);
  // NumPy reaches its Python functions through a native wrapper, so show the function behind that.
  const isWrapped = own >= 0 && own + 2 < markers && [true, false, true].every((has, i) => has === Boolean(functionOf(profile, frames[own + i]).has_language));
  const entry = own >= 0 ? own + (isWrapped ? 2 : 1) : other >= 0 ? other : markers - 1;
  return frames.filter((frame, i) => i === entry || i >= markers || !isLibrary(frame));
}
