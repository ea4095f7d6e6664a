// The time at each line of source, and where it goes from there.
import { addTally, emptyTally } from "#page/model/share.js";
import { functionOf } from "#page/model/stacks.js";

/**
 * @typedef {object} Line
 * @property {number} file
 * @property {number} line
 * @property {Set<number>} functions all that have code there, such as the instances of a template
 * @property {Tally} total
 * @property {Tally} self
 * @property {number} ownSeconds seconds in which it was the innermost line of the user's own
 * @property {Map<string, Tally>} parts which add up to the total
 */

/** @param {number} file @param {number} line */
export const lineKey = (file, line) => `${file}:${line}`;

/** @param {Profile} profile @param {number | undefined} next the frame beneath the line */
function describePart(profile, next) {
  if (next === undefined) return "own instructions";
  const { name, module } = functionOf(profile, next);
  return module ? `${profile.frames.inlined[next] ? "inlined" : "calls"} ${name}` : name.replace(/^\[(.*)\]$/, "$1");
}

/** A line that is twice in a stack counts once, at its innermost place.
 * @param {Profile} profile @param {import("#page/model/stacks.js").Path[]} paths */
export function tallyLines(profile, paths) {
  const { file, line } = profile.frames;
  /** @type {Map<string, Line>} */
  const lines = new Map();
  for (const { frames, tally } of paths) {
    const innermost = frames.length - (functionOf(profile, frames[frames.length - 1]).state ? 2 : 1);
    const own = frames.findLastIndex((frame) => file[frame] >= 0 && !functionOf(profile, frame).library);
    const seen = new Set();
    for (let i = innermost; i >= 0; i--) {
      const frame = frames[i];
      const key = lineKey(file[frame], line[frame]);
      if (file[frame] < 0 || seen.has(key)) continue;
      seen.add(key);
      const row = lines.get(key) ?? {
        file: file[frame], line: line[frame], functions: new Set(),
        total: emptyTally(), self: emptyTally(), ownSeconds: 0, parts: new Map(),
      };
      lines.set(key, row);
      row.functions.add(profile.frames.function[frame]);
      addTally(row.total, tally);
      if (i === innermost) addTally(row.self, tally);
      if (i === own) row.ownSeconds += tally.seconds;
      const part = describePart(profile, frames[i + 1]);
      if (!row.parts.has(part)) row.parts.set(part, emptyTally());
      addTally(row.parts.get(part), tally);
    }
  }
  return lines;
}

/** A line's time is that of all its functions, so none of several is named alone. @param {Profile} profile @param {Line} row */
export function describeFunctions(profile, row) {
  const [first, ...others] = [...row.functions].map((index) => profile.functions[index].name);
  return others.length ? `${first} and ${others.length} more` : first;
}

/** The user's own come first. @param {Map<string, Line>} lines */
export const hottestLines = (lines) => [...lines.values()].sort((a, b) => b.ownSeconds - a.ownSeconds || b.self.seconds - a.self.seconds);

/** @param {Instruction | null} instruction @param {number} file @param {number} line */
export const isOfLine = (instruction, file, line) => Boolean(instruction?.[4].some((place) => place[0] === file && place[1] === line));
