// A table that sorts by any column.
import { button, el } from "#page/draw/dom.js";
import { count } from "#page/model/format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string | null | undefined} value what it sorts by
 * @property {(row: Row, isSorted: boolean) => import("#page/draw/dom.js").Content} show
 * @property {boolean} [isText]
 */

const FIRST_ROWS = 100;

/** @template Row @param {string} title @param {(row: Row) => number | null | undefined} value
 * @param {(value: number | null | undefined) => string} write @returns {Column<Row>} */
export const numberColumn = (title, value, write) => ({ title, value, show: (row) => write(value(row)) });

/** @template Row @param {string} title @param {(row: Row) => string} value @returns {Column<Row>} */
export const textColumn = (title, value) => ({ title, value, show: value, isText: true });

/** What is unknown comes last either way. @template Row @param {Row[]} rows @param {Column<Row>} column @param {number} sign */
const sorted = (rows, { value }, sign) =>
  rows.toSorted((a, b) => {
    const [left, right] = [value(a) ?? null, value(b) ?? null];
    if (left === null || right === null) return Number(left === null) - Number(right === null);
    return sign * (typeof left === "string" ? left.localeCompare(String(right), "en", { numeric: true }) : left - Number(right));
  });

/** A heading's clicks sort one way, then the other, then restore the first order.
 * @template Row @param {import("#page/model/page.js").Page} page @param {string} id @param {Row[]} rows @param {Column<Row>[]} columns */
export function table(page, id, rows, columns) {
  const key = `sort-${id}`;
  const order = page.number(key);
  const by = columns[Math.abs(order) - 1];
  const all = by ? sorted(rows, by, Math.sign(order)) : rows;
  const shown = page.text(`all-${id}`) ? all : all.slice(0, FIRST_ROWS);
  const headings = columns.map((column, i) => {
    const first = column.isText ? i + 1 : -(i + 1);
    const next = order === first ? -first : order === -first ? null : first;
    return el("th", { scope: "col", class: column.isText && "text", "aria-sort": column === by ? (order > 0 ? "ascending" : "descending") : null },
      button(`${key}-${i}`, column.title, () => page.change({ [key]: next })));
  });
  return el("div", { class: "table", id },
    el("table", {},
      el("thead", {}, el("tr", {}, headings)),
      el("tbody", {}, shown.map((row) => el("tr", {}, columns.map((column) => el("td", { class: column.isText && "text" }, column.show(row, Boolean(by)))))))),
    shown.length < all.length && button(`all-${id}`, `Show all ${count(all.length)} rows`, () => page.change({ [`all-${id}`]: 1 })));
}
