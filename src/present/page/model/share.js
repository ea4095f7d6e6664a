// Sums of samples and their intervals, as in model/select/tally.c.
// The page adds up spans by itself, so tests/page/test_figures.js holds this folder to the report's figures.
import { addMeasured, noWork } from "#page/model/measured.js";

/** @returns {Tally} */
export const emptyTally = () => ({ seconds: 0, running: 0, blocked: 0, unsampled: 0, unplaced: 0, samples: 0, measured: noWork() });

/** @param {Tally} sum @param {Tally} more */
export function addTally(sum, more) {
  sum.seconds += more.seconds;
  sum.running += more.running;
  sum.blocked += more.blocked;
  sum.unsampled += more.unsampled;
  sum.unplaced += more.unplaced;
  sum.samples += more.samples;
  addMeasured(sum.measured, more.measured);
}

/** The seconds below and above a part of one stratum, by Wilson's interval.
 * @param {number} part @param {number} size @param {number} squares */
function distances(part, size, squares) {
  if (squares <= 0) return [0, 0];
  const z = 1.959963984540054;
  const n = (size * size) / squares;
  const p = Math.min(Math.max(part / size, 0), 1);
  const centre = (p + (z * z) / (2 * n)) / (1 + (z * z) / n);
  const half = (z * Math.sqrt((p * (1 - p)) / n + (z * z) / (4 * n * n))) / (1 + (z * z) / n);
  return [size * (p - centre + half), size * (centre + half - p)];
}

/** @param {Tally} part @param {Population} whole @returns {Share} */
export function shareOf(part, whole) {
  if (whole.seconds <= 0) return { value: 0, low: 0, high: 1 };
  const value = Math.min(part.seconds / whole.seconds, 1);
  if (part.samples === 0 && part.running === 0 && part.seconds > 0) return { value, low: value, high: value };
  const running = distances(part.running, whole.running, whole.runningSquares);
  const blocked = distances(part.blocked, whole.blocked, whole.blockedSquares);
  const above = Math.hypot(running[1], blocked[1]) + Math.max(whole.unsampled - part.unsampled, 0);
  return {
    value,
    low: Math.max(value - (Math.hypot(running[0], blocked[0]) + part.unplaced) / whole.seconds, 0),
    high: Math.min(value + above / whole.seconds, 1),
  };
}

/** The part of the time from `start` to `end` that is in the span, from 0 to 1.
 * @param {Span | null} span @param {number} start @param {number} end */
export function overlap(span, start, end) {
  if (!span || (start >= span.start && end <= span.end)) return 1;
  const inside = Math.min(end, span.end) - Math.max(start, span.start);
  return inside > 0 ? inside / (end - start) : 0;
}
