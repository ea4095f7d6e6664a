// The hottest lines, beside the file that holds the chosen one.
import { el, empty, note, notice, shareBar } from "#page/draw/dom.js";
import { describeFunctions, hottestLines, tallyLines } from "#page/model/lines.js";
import { shareOf } from "#page/model/share.js";
import { describeWhole, sampleControls, samplesBanner } from "#page/views/controls.js";
import { sourceListing } from "#page/views/listing.js";

/** @typedef {import("#page/model/page.js").Page} Page */

const MOST_HOT_LINES = 30;

/** Keeps a listing still while its lines are clicked. */
let scrolled = { file: -1, top: 0 };

/** @param {HTMLElement} listing @param {number} file */
function revealChosen(listing, file) {
  if (scrolled.file === file) listing.scrollTop = scrolled.top;
  const top = /** @type {HTMLElement | null} */ (listing.querySelector(".chosen"))?.offsetTop;
  if (top !== undefined && (top < listing.scrollTop + 30 || top > listing.scrollTop + listing.clientHeight - 160)) listing.scrollTop = top - listing.clientHeight / 3;
  scrolled = { file, top: listing.scrollTop };
  listing.addEventListener("scroll", () => listing.isConnected && (scrolled.top = listing.scrollTop));
  for (const code of listing.querySelectorAll(".machine")) {
    const hottest = [...code.querySelectorAll(".own .heat")].sort((a, b) => Number(b.textContent?.replace(/,/g, "")) - Number(a.textContent?.replace(/,/g, "")))[0];
    if (hottest instanceof HTMLElement) code.scrollTop = hottest.offsetTop - code.clientHeight / 2;
  }
}

/** @param {Page} page @param {HTMLElement} into */
export function sourceView(page, into) {
  const { profile } = page;
  const { paths, whole } = page.selection();
  const lines = tallyLines(profile, paths);
  const hottest = hottestLines(lines);
  into.append(samplesBanner(page), el("div", { class: "toolbar" }, sampleControls(page), lines.size > 0 && note(`100% is ${describeWhole(page, whole)}`)));
  if (lines.size === 0) {
    into.append(empty("No lines of source", profile.is_sampled
      ? "No sample here has a line. Compile with `-g`, which does not slow the program, and record it again."
      : "This file has only regions. Compile with `-g`, and record the program with `flopwatch run`."));
    return;
  }
  const file = profile.files[page.number("file")] ? page.number("file") : hottest[0].file;
  const chosen = page.number("line") || (hottest.find((row) => row.file === file)?.line ?? 0);
  const files = [...new Set([...hottest.map((row) => row.file), file])];
  const hasOwn = hottest[0].ownSeconds > 0;
  const links = hottest.filter((row) => (hasOwn ? row.ownSeconds : row.self.seconds) > 0).slice(0, MOST_HOT_LINES).sort((a, b) => b.total.seconds - a.total.seconds).map((row, i) =>
    el("a", { id: `hot-${i}`, href: page.link({ file: row.file, line: row.line }), "aria-current": row.file === file && row.line === chosen ? "true" : null },
      shareBar(shareOf(row.total, whole)), el("span", {}, `${profile.files[row.file].name}:${row.line}`), el("small", {}, describeFunctions(profile, row))));
  const picker = el("select", { id: "file", "aria-label": "File", onchange: (event) => page.change({ file: event.target.value, line: null }, { isStep: true }) },
    files.map((one) => el("option", { value: one, selected: one === file, title: profile.files[one].path }, profile.files[one].name)));
  const listing = sourceListing(page, { file, chosen, lines, whole });
  const { doubt } = profile.files[file];
  into.append(el("div", { class: "split" }, el("aside", {}, picker, el("h2", {}, "Hottest lines"), links), el("div", {}, doubt && notice("warning", doubt), listing)));
  revealChosen(listing, file);
}
