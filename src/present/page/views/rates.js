// Columns of rates, which say whether they are measured.
import { el } from "#page/draw/dom.js";
import { figure, rateOf } from "#page/model/format.js";
import { measuredInterval, measuredText, showsMeasured } from "#page/model/measured.js";

/** @param {MeasuredRow} row */
export const measuredCell = (row) => el("span", { title: `95% interval: ${measuredInterval(row)}` }, measuredText(row));

/** @param {string} text */
export const markedAsMeasured = (text) => (text && text !== "–" ? [el("abbr", { class: "mark", title: "measured" }, "*"), text] : "–");

/** The nominal or declared rate of a library call or region, or else the measured one.
 * @param {"flops" | "bytes"} work @param {boolean} marksRough @returns {import("#page/draw/table.js").Column<WorkRow>} */
export function rateColumn(work, marksRough = false) {
  const value = (/** @type {WorkRow} */ row) =>
    !showsMeasured(row) ? rateOf(row[work], row.seconds) : work === "flops" ? row.measured_gflop_per_s : row.measured_gbyte_per_s;
  return {
    title: work === "flops" ? "GFLOP/s" : "GB/s",
    value,
    show: (row) => (showsMeasured(row) ? markedAsMeasured(measuredText(row, value(row))) : `${marksRough && row.too_short && row[work] ? "~" : ""}${figure(value(row))}`),
  };
}

/** @param {string} title @param {(row: WorkRow) => number} times how many share the flops @param {(value: number | null | undefined) => string} write
 * @returns {import("#page/draw/table.js").Column<WorkRow>} */
export function flopsColumn(title, times, write) {
  const value = (/** @type {WorkRow} */ row) => {
    const flops = showsMeasured(row) ? row.measured_flops : row.flops;
    return flops && times(row) ? flops / times(row) : null;
  };
  return { title, value, show: (row) => (showsMeasured(row) ? markedAsMeasured(write(value(row))) : write(value(row))) };
}
