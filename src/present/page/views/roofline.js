// Each rate against the roof that binds it.
import { el, empty, note } from "#page/draw/dom.js";
import { plotFigure } from "#page/draw/plot.js";
import { numberColumn, table, textColumn } from "#page/draw/table.js";
import { count, counted, duration, figure, percent, size } from "#page/model/format.js";
import { explainMarks, marksOf, wholeRunNote } from "#page/views/controls.js";

/** @typedef {import("#page/model/page.js").Page} Page */
/** @typedef {import("#page/draw/plot.js").Series} Series */

const MOST_PLOTS = 4;
const MOST_NAMES = 12;

/** Rows with the same key have the same roofs. @param {RooflineRow} row */
const roofKeyOf = (row) => `${row.precision} ${row.threads} ${row.sharers}`;

/** The shapes of a routine share a name. @param {RooflineRow} row */
const familyOf = (row) => (row.kind === "region" ? row.name : row.name.replace(/ \d.*/, ""));

/** @param {RooflineRow} row @returns {import("#page/draw/plot.js").Point} */
const pointOf = (row) => ({
  x: row.intensity ?? 0, y: row.gflop_per_s, low: row.gflop_per_s, high: row.gflop_per_s / row.share_of_roof,
  tip: { title: row.name, facts: [["GFLOP/s", figure(row.gflop_per_s)], ["Flops a byte", figure(row.intensity)], ["Roof", row.roof], ["Reached", percent(row.share_of_roof)], ["Time", duration(row.seconds)]] },
});

/** @param {Profile} profile @param {RooflineRow[]} rows @param {number} index @param {number} width */
function rooflinePlot(profile, rows, index, width) {
  const { precision, threads, sharers, roof_gflop_per_s: peak } = rows[0];
  const levels = Object.entries(profile.ceilings?.[`${threads} ${sharers}`] ?? {});
  const points = rows.map(pointOf);
  const ridges = levels.map(([, rate]) => peak / rate);
  const left = Math.min(...points.map(({ x }) => x), ...ridges.map((ridge) => ridge / 6)) / 2;
  const right = 3 * Math.max(...points.map(({ x }) => x), ...ridges.map((ridge) => 3 * ridge));
  const bottom = Math.min(...points.map(({ y }) => y / 2), ...levels.map(([, rate]) => rate * left));
  /** @type {Series[]} */
  const series = levels.map(([name, rate]) => ({ name: `${name} ${count(rate)} GB/s`, style: "roof", points: [{ x: left, y: rate * left }, { x: peak / rate, y: peak }] }));
  series.push({ name: `peak ${figure(peak)} GFLOP/s`, style: "roof", points: [{ x: Math.min(...ridges, right / 10), y: peak }, { x: right, y: peak }] });
  const families = [...new Set(rows.map(familyOf))].slice(0, MOST_NAMES);
  for (const name of families) series.push({ name, style: "points", points: rows.filter((row) => familyOf(row) === name).map(pointOf) });
  const others = rows.filter((row) => !families.includes(familyOf(row)));
  if (others.length) series.push({ name: "others", style: "points", points: others.map(pointOf) });
  return plotFigure(`roofline-${index + 1}`, {
    title: `Roofline in ${precision} precision, on ${counted(threads, "thread")}${sharers > 1 ? `, for each of ${sharers} callers at once` : ""}`,
    series, width, height: 440,
    x: { label: "Arithmetic intensity (flops for each byte)", log: 10, range: [left, right] },
    y: { label: "GFLOP/s", log: 10, range: [bottom, 1.6 * Math.max(peak, ...points.map(({ y }) => y))] },
  });
}

/** @param {Page} page @param {HTMLElement} into */
export function rooflineView(page, into) {
  const rows = page.profile.roofline;
  if (!rows?.length) {
    into.append(rows
      ? empty("Nothing has a count of its work", "The roofline needs BLAS, LAPACK or FFTW calls, or regions that declare their flops or bytes in `FW_END`.")
      : empty("The machine has not been measured", "Run `flopwatch machine` there once, while it is idle, and write this page again. `--machine FILE` takes the output of `flopwatch machine --json` from another computer."));
    return;
  }
  const plotted = rows.filter((row) => row.intensity).sort((a, b) => b.seconds - a.seconds);
  const roofKeys = [...new Set(plotted.map(roofKeyOf))].slice(0, MOST_PLOTS);
  const width = Math.min(Math.max(into.clientWidth - 60, 560), 900);
  into.append(
    wholeRunNote(page),
    el("div", { class: "figures" }, roofKeys.map((key, i) => rooflinePlot(page.profile, plotted.filter((row) => roofKeyOf(row) === key), i, width))),
    roofKeys.length ? note("The line from each point ends at the roof that binds it, which depends on where its data fits. What has no flops or no bytes is only in the table.") : "",
    table(page, "roofline", rows, [
      { title: "Operation or region", isText: true, value: (row) => row.name, show: (row) => [el("b", {}, row.name), ...marksOf(row, page.profile.marks.roofline)] },
      numberColumn("Time", (row) => row.seconds, duration),
      numberColumn("Flops a byte", (row) => row.intensity, figure),
      numberColumn("GFLOP/s", (row) => row.gflop_per_s || null, figure),
      numberColumn("GB/s", (row) => row.gbyte_per_s || null, figure),
      numberColumn("Data a call", (row) => row.working_set_bytes, size),
      numberColumn("Threads", (row) => row.threads, count),
      textColumn("Roof", (row) => row.roof),
      numberColumn("Reached", (row) => row.share_of_roof, percent),
      numberColumn("To save", (row) => row.saving_s, duration),
    ]),
    explainMarks(rows, page.profile.marks.roofline),
    note("A saving is summed over calls, threads and ranks, and is the most that tuning could win. A region includes the calls inside it, and `--precision` sets its precision."));
}
