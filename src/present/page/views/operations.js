// Library calls: their table, and each routine's rate against its size.
import { el, empty, note, section } from "#page/draw/dom.js";
import { plotFigure } from "#page/draw/plot.js";
import { numberColumn, table, textColumn } from "#page/draw/table.js";
import { amount, count, duration, figure, percent, rateOf } from "#page/model/format.js";
import { showsMeasured } from "#page/model/measured.js";
import { operationTitle, routineOf, sizeOf } from "#page/model/work.js";
import { explainMarks, marksOf, sourceLink, spanBanner } from "#page/views/controls.js";
import { flopsColumn, rateColumn } from "#page/views/rates.js";

/** @typedef {import("#page/model/page.js").Page} Page */
/** @typedef {OperationRow} Row */

const MOST_PLOTS = 12;
const MOST_VARIANTS = 8;

/** @template T @param {T[]} things @param {(thing: T) => string} keyOf */
function grouped(things, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map(things.map((thing) => [keyOf(thing), []]));
  for (const thing of things) groups.get(keyOf(thing))?.push(thing);
  return [...groups];
}

/** @param {string} routine @param {Row[]} rows @param {number} index */
function ratePlot(routine, rows, index) {
  const work = rows.some((row) => row.flops) ? "flops" : "bytes";
  const unit = work === "flops" ? "GFLOP/s" : "GB/s";
  const point = (/** @type {Row} */ row) => ({
    x: sizeOf(row), y: rateOf(row[work], row.seconds) ?? 0,
    tip: { title: operationTitle(row), facts: /** @type {[string, string][]} */ ([[unit, figure(rateOf(row[work], row.seconds))], ["Calls", count(row.calls)], ["Time", duration(row.seconds)]]) },
  });
  const variants = grouped(rows, (row) => (row.shape ?? "").replace(/^[\d×]+,? ?/, "")).slice(0, MOST_VARIANTS);
  const series = variants.map(([name, some]) => ({ name: name || (variants.length > 1 ? "plain" : ""), style: /** @type {const} */ ("points"), points: some.map(point) }));
  const points = series.flatMap((one) => one.points);
  const sizes = points.map(({ x }) => x);
  const label = routine.startsWith("fft") ? "Points in a transform" : rows[0].sizes?.length === 1 ? "Size n" : "Size (geometric mean of the dimensions)";
  return plotFigure(`rate-${index + 1}`, {
    title: routine, width: 590, height: 300, series,
    x: { label, log: 2, range: [Math.min(...sizes) / 2.1, Math.max(...sizes) * 2.1] },
    y: { label: unit, range: [0, 1.12 * Math.max(...points.map(({ y }) => y))] },
  });
}

/** @param {Page} page @returns {import("#page/draw/table.js").Column<Row>[]} */
const samplesColumns = (page) => [
  numberColumn("Threads", (row) => row.threads, count),
  { title: "Efficiency", value: (row) => ((row.threads ?? 1) > 1 ? row.efficiency : null),
    show: ({ threads = 1, efficiency, efficiency_low: low }) => (threads > 1 && efficiency ? [percent(efficiency), el("small", {}, `±${Math.round(100 * (efficiency - (low ?? 0)))}`)] : "–") },
  { title: "Called from", isText: true, value: (row) => row.function, show: (row) => [row.function ? `${row.function} ` : "several places", sourceLink(page, row.file, row.line)] },
];

/** @param {Page} page @param {HTMLElement} into */
export function operationsView(page, into) {
  const { profile } = page;
  /** @type {Row[]} */
  const rows = page.operations();
  into.append(spanBanner(page, profile.timeline.resolution_s));
  if (rows.length === 0) {
    into.append(empty("No library calls", profile.no_ops ?? (profile.ops.length ? "None fell in this span."
      : "`flopwatch run` counts BLAS, LAPACK and FFTW calls, with no change to the program. If such a library is linked statically, do not strip the program.")));
    return;
  }
  const routines = grouped(rows.slice(0, 5000).filter((row) => sizeOf(row) > 0 && rateOf(row.flops || row.bytes, row.seconds)), routineOf).slice(0, MOST_PLOTS);
  into.append(
    table(page, "operations", rows, [
      { title: "Routine", isText: true, value: routineOf, show: (row) => [el("b", {}, routineOf(row)), ...marksOf(row, page.profile.marks.ops)] },
      textColumn("Shape", (row) => row.shape ?? ""),
      numberColumn("Calls", (row) => row.calls, count),
      numberColumn("Time", (row) => row.seconds, duration),
      numberColumn("Each", (row) => row.seconds / row.calls, duration),
      flopsColumn("Flops", () => 1, amount),
      rateColumn("flops"),
      rateColumn("bytes"),
      ...(page.span ? [] : samplesColumns(page)),
    ]),
    explainMarks(rows, page.profile.marks.ops),
    note("Time is elapsed in the calls, summed over them. Flops are nominal, and bytes are the least that must move."),
    rows.some(showsMeasured) ? note("* has no formula, so this is as measured (~ roughly, ≥ at least).") : "",
    !page.span && profile.shapes > rows.length ? note(`These are the longest of ${count(profile.shapes)} shapes. \`flopwatch report --view ops --json\` has them all.`) : "",
    routines.length ? section("Rate against size", el("div", { class: "figures" }, routines.map(([routine, some], i) => ratePlot(routine, some, i)))) : "");
}
