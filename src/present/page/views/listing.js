// Source with shares beside its lines, a line's breakdown, and machine code.
import { button, el, note, shareBar } from "#page/draw/dom.js";
import { amount, count, duration, margin } from "#page/model/format.js";
import { describeFunctions, isOfLine, lineKey } from "#page/model/lines.js";
import { measuredRate, measuredText } from "#page/model/measured.js";
import { shareOf } from "#page/model/share.js";

/** @typedef {import("#page/model/page.js").Page} Page */
/** @typedef {import("#page/model/lines.js").Line} Line */
/** @typedef {{ file: number, chosen: number, lines: Map<string, Line>, whole: Population, around?: number }} Shown `around` limits it to the chosen line's neighbours */

const MOST_PARTS = 8;

/** @param {number | undefined} flops */
const flopsCell = (flops) => el("td", { class: "number flops" }, flops ? amount(flops) : "");

/** Only a call's time lies with its work. @param {string} name @param {Tally} tally @param {Population} whole */
function rateOfPart(name, tally, whole) {
  const text = name.startsWith("calls ") && measuredText(measuredRate(tally, whole));
  return text && el("small", {}, `${text} GFLOP/s`);
}

/** @param {Page} page @param {Listing} listing @param {number} file @param {number} line the one to pick out */
export function machineCode({ profile }, { instructions }, file, line) {
  const most = instructions.reduce((greatest, one) => Math.max(greatest, one?.[2] ?? 0), 1);
  const hasFlops = instructions.some((one) => one?.[6]);
  const rows = instructions.map((instruction) => {
    if (!instruction) return el("tr", {}, el("td", { colspan: hasFlops ? 6 : 5, class: "gap" }, "⋮"));
    const [address, text, samples, loops, [place], remark, flops] = instruction;
    return el("tr", { class: isOfLine(instruction, file, line) && "own" },
      el("td", { class: "heat", style: `--heat:${samples / most}` }, samples > 0 && count(samples)),
      hasFlops && flopsCell(flops),
      el("td", { class: "number" }, address),
      el("td", { class: "text" }, el("span", { class: "loops" }, "│".repeat(Math.min(loops, 6))), ` ${text}`),
      el("td", { class: "text number" }, place && `${profile.files[place[0]].name}:${place[1]}`),
      el("td", { class: "text remark" }, remark));
  });
  const heading = el("tr", {}, el("th", {}, "Samples"), hasFlops && el("th", {}, "Flops"), el("th", {}, "Address"), ["Instruction (│ is a loop)", "Line", ""].map((title) => el("th", { class: "text" }, title)));
  return el("div", {},
    el("div", { class: "code machine" }, el("table", {}, el("thead", {}, heading), el("tbody", {}, rows))),
    note(`Samples${hasFlops ? " and measured flops" : ""} are of the whole run. A sample lands just after the slow instruction.`));
}

/** @param {Page} page @param {Line} row @param {Population} whole */
function breakdown(page, row, whole) {
  const { file, line, parts } = row;
  const { profile } = page;
  const facts = profile.line_facts.find((one) => one.file === file && one.line === line);
  const listings = profile.listings.filter(({ instructions }) => instructions.some((one) => isOfLine(one, file, line)));
  const isOpen = page.text("code") !== "";
  const sorted = [...parts].sort((a, b) => b[1].seconds - a[1].seconds);
  return el("div", { id: "breakdown" },
    el("p", {}, `In ${describeFunctions(profile, row)}, this line's time goes to:`),
    sorted.slice(0, MOST_PARTS).map(([name, tally]) => el("p", {}, shareBar(shareOf(tally, whole)), ` ${name}`, rateOfPart(name, tally, whole))),
    sorted.length > MOST_PARTS && note(`and ${sorted.length - MOST_PARTS} more`),
    facts?.code && el("p", {}, el("b", {}, "Code: "), facts.code),
    facts?.causes.map(({ text, seconds }) => el("p", {}, el("b", {}, "Likely cause "), `of ${duration(seconds)} in the whole run: ${text}`)),
    listings.length > 0
      ? button("machine-code", "Machine code", () => page.change({ code: isOpen ? null : 1 }), { "aria-pressed": isOpen })
      : note("`flopwatch annotate` shows the machine code of any function."),
    isOpen && listings.slice(0, 3).map((listing) => machineCode(page, listing, file, line)));
}

/** @param {Tally | undefined} tally @param {Population} whole @param {number} most */
function shareCell(tally, whole, most) {
  if (!tally?.seconds) return el("td", { class: "heat" });
  const share = shareOf(tally, whole);
  return el("td", { class: "heat", style: `--heat:${Math.sqrt(tally.seconds / most)}` }, `${(100 * share.value).toFixed(1)}%`, el("small", {}, margin(share)));
}

/** @param {Page} page @param {Shown} shown */
export function sourceListing(page, { file, chosen, lines, whole, around = Infinity }) {
  const texts = page.profile.files[file].lines ?? [];
  const sampled = [...lines.values()].filter((row) => row.file === file);
  const most = sampled.reduce((greatest, row) => Math.max(greatest, row.total.seconds), 0);
  const numbers = [...new Set([...texts.flatMap((text, i) => (text === null ? [] : [i + 1])), ...sampled.map((row) => row.line)])]
    .filter((number) => !(Math.abs(number - chosen) > around)).sort((a, b) => a - b);
  const flopsAt = (/** @type {number} */ number) => page.profile.line_flops[lineKey(file, number)];
  const hasFlops = numbers.some(flopsAt);
  const figures = ["Total", "Self", ...(hasFlops ? ["Flops"] : []), "Line"];
  const rows = numbers.flatMap((number, i) => {
    const row = lines.get(lineKey(file, number));
    const choose = () => page.change({ view: "source", file, line: number }, { isStep: page.text("view") !== "source" });
    const isChosen = number === chosen;
    return [
      i > 0 && number > numbers[i - 1] + 1 && el("tr", {}, el("td", { colspan: figures.length + 1, class: "gap" }, "⋮")),
      el("tr", { class: `${row ? "sampled" : ""} ${isChosen ? "chosen" : ""}`, onclick: row && (() => getSelection()?.toString() || choose()) },
        shareCell(row?.total, whole, most), shareCell(row?.self, whole, most), hasFlops && flopsCell(flopsAt(number)),
        el("td", { class: "number" }, row ? el("button", { type: "button", id: `line-${number}`, "aria-expanded": isChosen }, String(number)) : String(number)),
        el("td", { class: "text" }, texts[number - 1] ?? "")),
      isChosen && row && around === Infinity && el("tr", {}, el("td", { colspan: figures.length }), el("td", { class: "detail" }, breakdown(page, row, whole))),
    ];
  });
  const heading = el("tr", {}, figures.map((title) => el("th", { title: title === "Flops" ? "Measured in the whole run, with what the line calls" : null }, title, title === "Flops" && page.span && el("small", {}, "whole run"))), el("th", { class: "text" }, page.profile.files[file].path));
  return el("div", { class: "code", id: "listing" }, el("table", {}, el("thead", {}, heading), el("tbody", {}, rows)));
}
