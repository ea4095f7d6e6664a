// Each loop's time, its measured work, and what limits it.
import { el, empty, note, shareBar } from "#page/draw/dom.js";
import { numberColumn, table } from "#page/draw/table.js";
import { count, counted, duration, size } from "#page/model/format.js";
import { marginText, roughFigure, tripsText } from "#page/model/loops.js";
import { sourceLink, wholeRunNote } from "#page/views/controls.js";

/** @typedef {import("#page/model/page.js").Page} Page */
/** @typedef {import("#page/draw/table.js").Column<LoopRow>} Column */
/** @typedef {import("#page/draw/dom.js").Content} Content */

/** @param {Content} main @param {Content[]} details */
const withDetails = (main, ...details) => [el("div", {}, main), el("div", { class: "details" }, ...details)];

/** @param {(string | null)[]} parts */
const listed = (...parts) => parts.filter(Boolean).join(", ");

/** @param {string} name */
const breakable = (name) => name.split(/(?<=::)/).flatMap((part) => [part, el("wbr")]);

/** @type {Column} */
export const loopRateColumn = {
  title: "GFLOP/s", value: (row) => row.gflop_per_s,
  show: (row) => [roughFigure(row.gflop_per_s, row.rate_margin), el("small", {}, marginText(row))],
};

/** @type {Column[]} */
export const loopTrafficColumns = [
  { title: "GB/s", value: (row) => row.gbyte_per_s, show: (row) => roughFigure(row.gbyte_per_s || null, row.rate_margin) },
  numberColumn("Flops a byte", (row) => row.intensity || null, (value) => roughFigure(value ?? null, 0.05)),
];

/** @param {Page} page @returns {Column[]} */
const columnsOf = (page) => [
  { title: "Loop", isText: true, value: (row) => row.function,
    show: (row) => withDetails(el("b", {}, breakable(row.function)), sourceLink(page, row.file, row.line) || row.phrases.place, row.phrases.nest && `, ${row.phrases.nest}`, row.hosts && `, on ${row.hosts}`) },
  { title: "Time", value: (row) => row.seconds,
    show: (row) => withDetails(shareBar({ value: row.share, low: row.share_low, high: row.share_high }), duration(row.seconds)) },
  { ...loopRateColumn, show: (row) => withDetails(loopRateColumn.show(row, false), row.threads > 1 && `each of ${counted(row.threads, "thread")}`) },
  ...loopTrafficColumns,
  { title: "Code", isText: true, value: (row) => row.vector_bits,
    show: (row) => withDetails(row.phrases.width || (row.flops === 0 ? "no flops" : "–"), listed(row.precision, row.trips ? tripsText(row.trips) : null)) },
  { title: "Data from", isText: true, value: (row) => row.footprint_bytes,
    show: (row) => withDetails(row.phrases.level || "–", listed(row.footprint_bytes ? size(row.footprint_bytes) : null, row.phrases.access)) },
  { title: "Limit", isText: true, value: (row) => row.verdict,
    show: (row) => withDetails(row.limit && row.limit !== "unknown" ? el("b", {}, row.verdict) : row.verdict ?? "–", row.evidence) },
];

/** @param {Page} page @param {HTMLElement} into */
export function loopsView(page, into) {
  const { loops, omitted_loops: omitted, coverage, time } = page.profile;
  if (loops.length === 0) {
    into.append(empty("No loops", coverage.notes.join(" ")));
    return;
  }
  into.append(
    wholeRunNote(page),
    note(`Flops and bytes are measured, and leave out inner loops. Time is ${time === "cpu" ? "CPU" : "elapsed"} time, summed over the threads, and rates are for each thread.`),
    ...coverage.notes.map(note),
    table(page, "loops", loops, columnsOf(page)),
    omitted ? note(`\`flopwatch report --view loops --json\` has ${count(omitted)} more, which took less time or are hidden.`) : "");
}
