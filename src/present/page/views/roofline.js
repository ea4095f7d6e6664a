// Each rate against the roof that binds it.
import { el, empty, note, section } from "#page/draw/dom.js";
import { plotFigure } from "#page/draw/plot.js";
import { numberColumn, table, textColumn } from "#page/draw/table.js";
import { count, counted, duration, figure, percent, size } from "#page/model/format.js";
import { marginText, roughFigure } from "#page/model/loops.js";
import { explainMarks, marksOf, wholeRunNote } from "#page/views/controls.js";
import { loopRateColumn, loopTrafficColumns } from "#page/views/loops.js";

/** @typedef {import("#page/model/page.js").Page} Page */
/** @typedef {import("#page/draw/plot.js").Series} Series */
/** What is plotted, be it a call, a region or a loop.
 * @typedef {{ family: string, isMeasured: boolean, seconds: number, precision: string, threads: number, sharers: number, hosts: string,
 *   peak: number, scalarPeak: number, point: import("#page/draw/plot.js").Point }} Placed */

const MOST_PLOTS = 4;
const MOST_NAMES = 12;
/** Of the time of the costliest point. Cheaper loops are only in the table. */
const LEAST_PLOTTED = 0.005;

/** Those with the same key have the same roofs. @param {Placed} one */
const roofKeyOf = (one) => `${one.precision} ${one.threads} ${one.sharers} ${one.hosts}`;

/** The shapes of a routine share a name. @param {RooflineRow} row @returns {Placed} */
const placeNominal = (row) => ({
  family: row.kind === "region" ? row.name : row.name.replace(/ \d.*/, ""), isMeasured: false,
  seconds: row.seconds, precision: row.precision, threads: row.threads, sharers: row.sharers, hosts: row.hosts ?? "", peak: row.roof_gflop_per_s, scalarPeak: 0,
  point: {
    x: row.intensity ?? 0, y: row.gflop_per_s, low: row.gflop_per_s, high: row.gflop_per_s / row.share_of_roof,
    tip: { title: row.name, facts: [["Nominal GFLOP/s", figure(row.gflop_per_s)], ["Flops a byte", figure(row.intensity)], ["Roof", row.several_roofs ? `mainly ${row.roof}` : row.roof], ["Reached", percent(row.share_of_roof)], ["Time", duration(row.seconds)]] },
  },
});

/** @param {LoopRow} row @returns {Placed} */
function placeLoop(row) {
  const rate = row.gflop_per_s ?? 0;
  return {
    family: row.phrases.title, isMeasured: true, seconds: row.seconds, precision: row.precision ?? "double", threads: 1, sharers: row.threads, hosts: row.hosts ?? "",
    peak: row.roof_gflop_per_s ?? 0, scalarPeak: row.scalar_roof_gflop_per_s ?? 0,
    point: {
      x: row.intensity ?? Infinity, y: rate, low: rate, high: rate / (row.share_of_roof ?? 1), isRing: true,
      tip: { title: row.phrases.title, facts: [["Measured GFLOP/s", `${roughFigure(rate, row.rate_margin)} ${marginText(row)}`], ["Flops a byte", roughFigure(row.intensity, 0.05)], ["Code", row.phrases.width],
        ["Roof", row.roof ?? ""], ["Reached", percent(row.share_of_roof)], ["Limit", row.verdict ?? ""], ["Time", duration(row.seconds)]] },
    },
  };
}

/** A point's area follows its time. Those without a name of their own are faint, and lie beneath the rest.
 * @param {Placed[]} placed the costliest first @param {number} edge where a loop that moves no bytes goes @returns {Series[]} */
function seriesOf(placed, edge) {
  const keyOf = (/** @type {Placed} */ one) => `${one.isMeasured} ${one.family}`;
  const pointOf = (/** @type {Placed} */ one) => ({ ...one.point, x: Math.min(one.point.x, edge), scale: 0.7 + 1.3 * Math.sqrt(one.seconds / placed[0].seconds) });
  const named = [...new Set(placed.map(keyOf))].slice(0, MOST_NAMES);
  /** @type {Series[]} */
  const series = named.map((key) => placed.filter((one) => keyOf(one) === key)).map((some) => ({ name: some[0].family, style: "points", points: some.map(pointOf).reverse() }));
  const others = placed.filter((one) => !named.includes(keyOf(one))).map((one) => ({ ...pointOf(one), low: undefined, high: undefined }));
  return others.length ? [...series, { name: "others", style: "points", isFaint: true, points: others.reverse() }] : series;
}

/** @param {Placed[]} placed */
function titleOf(placed) {
  const { precision, threads, sharers, hosts } = placed[0];
  const start = `Roofline ${hosts && `of ${hosts} `}in ${precision} precision`;
  if (sharers > 1 && placed.some((one) => one.isMeasured)) return `${start}, for each of ${sharers} threads at once`;
  return `${start}, on ${counted(threads, "thread")}${sharers > 1 ? `, for each of ${sharers} callers at once` : ""}`;
}

/** @param {Profile} profile @param {Placed[]} placed @param {number} index @param {number} width */
function rooflinePlot(profile, placed, index, width) {
  const { threads, sharers, hosts, peak } = placed[0];
  const levels = Object.entries(profile.ceilings?.[`${threads} ${sharers} ${hosts}`] ?? {});
  const points = placed.map(({ point }) => point);
  const ridges = levels.map(([, rate]) => peak / rate);
  const left = Math.min(...points.map(({ x }) => x), ...ridges.map((ridge) => ridge / 6)) / 2;
  const right = 3 * Math.max(...points.map(({ x }) => x).filter(Number.isFinite), ...ridges.map((ridge) => 3 * ridge));
  const bottom = Math.min(...points.map(({ y }) => y / 2), ...levels.map(([, rate]) => rate * left));
  /** @type {Series[]} */
  const roofs = levels.map(([name, rate]) => ({ name: `${name} ${count(rate)} GB/s`, style: "roof", points: [{ x: left, y: rate * left }, { x: peak / rate, y: peak }] }));
  const start = Math.min(...ridges, right / 10);
  roofs.push({ name: `peak ${figure(peak)} GFLOP/s`, style: "roof", points: [{ x: start, y: peak }, { x: right, y: peak }] });
  const scalar = Math.max(...placed.map((one) => one.scalarPeak));
  if (scalar > 0 && scalar < peak / 1.2)
    roofs.push({ name: `scalar ${figure(scalar)} GFLOP/s`, style: "roof", points: [{ x: (start * scalar) / peak, y: scalar }, { x: right, y: scalar }] });
  return plotFigure(`roofline-${index + 1}`, {
    title: titleOf(placed), series: [...roofs, ...seriesOf(placed, right / 1.15)], width, height: 440,
    key: placed.some((one) => one.isMeasured) ? `○ measured${placed.some((one) => !one.isMeasured) ? "   ● nominal" : ""}` : "",
    x: { label: "Arithmetic intensity (flops for each byte)", log: 10, range: [left, right] },
    y: { label: "GFLOP/s", log: 10, range: [bottom, 1.6 * Math.max(peak, ...points.map(({ y }) => y))] },
  });
}

/** @template {OnHosts} Row @param {Row[]} rows */
const hostsColumn = (rows) => (rows[0].hosts ? [textColumn("Hosts", (/** @type {Row} */ row) => row.hosts ?? "")] : []);

/** @param {Page} page @param {RooflineRow[]} rows */
const nominalTable = (page, rows) => [
  table(page, "roofline", rows, [
    { title: "Operation or region", isText: true, value: (row) => row.name, show: (row) => [el("b", {}, row.name), ...marksOf(row, page.profile.marks.roofline)] },
    ...hostsColumn(rows),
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
  note("A saving is summed over calls, threads and ranks, and is the most that tuning could win. A region includes the calls inside it, and `--precision` sets its precision."),
];

/** @param {Page} page @param {LoopRow[]} rows */
const measuredTable = (page, rows) => [
  table(page, "roofline-loops", rows, [
    { title: "Loop", isText: true, value: (row) => row.phrases.title, show: (row) => el("b", {}, row.phrases.title) },
    ...hostsColumn(rows),
    numberColumn("Time", (row) => row.seconds, duration),
    loopTrafficColumns[1], loopRateColumn, loopTrafficColumns[0],
    numberColumn("Threads", (row) => row.threads, count),
    textColumn("Roof", (row) => row.roof ?? ""),
    numberColumn("Reached", (row) => row.share_of_roof, percent),
    numberColumn("Of scalar roof", (row) => row.share_of_scalar_roof, percent),
    numberColumn("To save", (row) => row.saving_s, duration),
    { title: "Limit", isText: true, value: (row) => row.verdict, show: (row) => el("span", { title: row.evidence }, row.verdict) },
  ]),
  note("A loop's rates are for each thread. A library's loops can stand for the same time as its calls."),
];

/** @param {Profile} profile */
function nothingToShow({ roofline, counting, coverage }) {
  if (!roofline)
    return empty("The machine has not been measured", "Run `flopwatch machine` there once, while it is idle, and write this page again. `--machine FILE` takes the output of `flopwatch machine --json` from another computer.");
  return empty("Nothing has a count of its work", !counting
    ? "The roofline needs measured loops, BLAS, LAPACK or FFTW calls, or regions that declare their flops or bytes in `FW_END`." : coverage.notes.join(" "));
}

/** @param {Page} page @param {HTMLElement} into */
export function rooflineView(page, into) {
  const { profile } = page;
  const rows = profile.roofline ?? [];
  const loops = profile.loops.filter((row) => row.roof);
  if (!rows.length && !loops.length) {
    into.append(nothingToShow(profile));
    return;
  }
  const all = [...rows.map(placeNominal), ...loops.map(placeLoop)].filter(({ point }) => point.x && point.y).sort((a, b) => b.seconds - a.seconds);
  const plotted = all.filter((one) => !one.isMeasured || one.seconds >= LEAST_PLOTTED * all[0].seconds);
  const roofKeys = [...new Set(plotted.map(roofKeyOf))].slice(0, MOST_PLOTS);
  const width = Math.min(Math.max(into.clientWidth - 60, 560), 900);
  into.append(
    wholeRunNote(page),
    el("div", { class: "figures" }, roofKeys.map((key, i) => rooflinePlot(profile, plotted.filter((one) => roofKeyOf(one) === key), i, width))),
    roofKeys.length ? note("A larger point took more time. Its line ends at the roof that binds it, which depends on where its data fits. A loop that moves no bytes is at the right edge. Other work without flops or bytes is only in the tables, as are the briefest loops.") : "",
    ...(loops.length && rows.length ? [section("Calls and regions, by nominal work", nominalTable(page, rows))] : rows.length ? nominalTable(page, rows) : []),
    loops.length ? section("Loops, by measured work", measuredTable(page, loops)) : "");
}
