// The flame graph, with the source of the function in focus beneath it.
import { button, el, empty, note, section, segments } from "#page/draw/dom.js";
import { FLAME_COLOURS, drawFlame, layOutFlame } from "#page/draw/flame.js";
import { saveButtons } from "#page/draw/save.js";
import { currentTheme } from "#page/draw/theme.js";
import { hideTips, showTips, tipped } from "#page/draw/tooltip.js";
import { addressOf, branchAt, childrenOf, buildFlame, hottestFrame, tallyMatches } from "#page/model/flame.js";
import { amount, count, duration, shareText } from "#page/model/format.js";
import { tallyLines } from "#page/model/lines.js";
import { measuredInterval, measuredRate, measuredText } from "#page/model/measured.js";
import { shareOf } from "#page/model/share.js";
import { describeWhole, sampleControls, samplesBanner } from "#page/views/controls.js";
import { machineCode, sourceListing } from "#page/views/listing.js";

/** @typedef {import("#page/model/page.js").Page} Page */
/** @typedef {import("#page/model/flame.js").Branch} Branch */
/** @typedef {import("#page/draw/flame.js").Box} Box */
/** @typedef {import("#page/model/stacks.js").Selection} Selection */

const CONTEXT_LINES = 7;

/** @param {Profile} profile @param {Branch} branch @param {Population} whole @returns {import("#page/draw/tooltip.js").Tip} */
function tipOf(profile, branch, whole) {
  const facts = profile.functions[branch.function];
  const frame = hottestFrame(branch);
  const file = profile.files[profile.frames.file[frame]];
  /** @type {[string, string][]} */
  const lines = [["Share", shareText(shareOf(branch.tally, whole))], ["Time", duration(branch.tally.seconds)]];
  if (branch.tally.samples) lines.push(["Samples", count(branch.tally.samples)]);
  const rate = measuredRate(branch.tally, whole);
  if (measuredText(rate)) lines.push(["Measured GFLOP/s", `${measuredText(rate)} (${measuredInterval(rate)})`], ["Measured flops", amount(rate.measured_flops)]);
  if (file) lines.push(["Hottest line", `${file.name}:${profile.frames.line[frame]}`]);
  if (facts?.module) lines.push([profile.frames.inlined[frame] ? "Inlined in" : "In", facts.module]);
  return { title: facts?.full_name ?? facts?.name ?? "Everything", facts: lines };
}

/** The function's own source, else its machine code, and the source of the nearest frame that has any.
 * @param {Page} page @param {Branch} focus @param {Selection} selection */
function focusPanel(page, focus, selection) {
  const { profile } = page;
  const fileOf = (/** @type {Branch} */ branch) => profile.frames.file[hottestFrame(branch)];
  let shown = /** @type {Branch | null} */ (focus);
  while (shown && !profile.files[fileOf(shown)]?.lines) shown = shown.parent;
  const listing = shown !== focus && profile.listings.find((one) => one.function === focus.function);
  const code = listing && section(`Machine code of ${profile.functions[focus.function].name}`, machineCode(page, listing, -1, 0));
  if (!shown) return [code || note("There is no source here. Compile with `-g` to get it.")];
  const [file, line] = [fileOf(shown), profile.frames.line[hottestFrame(shown)]];
  const name = profile.functions[shown.function].name;
  const listed = sourceListing(page, { file, chosen: line, lines: tallyLines(profile, selection.paths), whole: selection.whole, around: CONTEXT_LINES });
  const open = el("a", { id: "open-source", href: page.link({ view: "source", file, line }) }, `${profile.files[file].name}:${line}`);
  return [el("section", { id: "focus" }, el("h2", {}, shown === focus ? `${name} at ` : `Nearest source: ${name} at `, open), listed), code || ""];
}

/** Where the widest frames lead. @param {Profile} profile @param {Branch} root */
function hottestOwn(profile, root) {
  let found = root;
  for (let [branch] = childrenOf(root); branch; [branch] = childrenOf(branch))
    if (profile.files[profile.frames.file[hottestFrame(branch)]]?.lines && !profile.functions[branch.function].library) found = branch;
  return found;
}

/** @param {Box[]} boxes @param {Box} from @param {string} key */
function neighbour(boxes, from, key) {
  const row = boxes.filter((box) => box.y === from.y);
  if (key === "ArrowUp") return boxes.find((box) => box.branch === from.branch.parent);
  if (key === "ArrowDown") return boxes.find((box) => box.branch.parent === from.branch);
  return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
}

/** @param {Page} page @param {HTMLElement} frame @param {Branch} focus @param {Selection} selection */
function showGraph(page, frame, focus, { whole }) {
  const { profile } = page;
  const { boxes, isCut } = layOutFlame(focus, frame.clientWidth - 16);
  const zoom = (/** @type {Branch} */ branch) => page.change({ zoom: addressOf(branch) }, { isStep: true });
  const options = () => ({ search: page.text("find"), rootLabel: `100% is ${describeWhole(page, whole)}`, total: whole.seconds });
  let cursor = boxes.find((box) => box.branch === focus) ?? boxes[0];
  const elementOf = (/** @type {Box} */ box) => frame.querySelectorAll(".box")[boxes.indexOf(box)];
  const redraw = () => {
    frame.replaceChildren(drawFlame(profile, boxes, options(), currentTheme(), ({ branch }) => ({
      onclick: () => zoom(branch), ...tipped(() => tipOf(profile, branch, whole)),
    })), isCut ? note("The stacks go deeper. Click a low frame to see more, or write the page with `--fold-recursion`.") : "");
    elementOf(cursor).classList.add("cursor");
  };
  frame.addEventListener("blur", hideTips);
  frame.addEventListener("keydown", (event) => {
    if (event.key === "Enter") zoom(cursor.branch);
    if (event.key === "Escape" && focus.parent) zoom(focus.parent);
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    elementOf(cursor).classList.remove("cursor");
    cursor = neighbour(boxes, cursor, event.key) ?? cursor;
    elementOf(cursor).classList.add("cursor");
    elementOf(cursor).scrollIntoView({ block: "nearest" });
    const { left, top } = elementOf(cursor).getBoundingClientRect();
    showTips({ clientX: left, clientY: top + 10 }, [tipOf(profile, cursor.branch, whole)]);
  });
  redraw();
  return { redraw, save: saveButtons("flame", (theme) => drawFlame(profile, boxes, options(), theme)) };
}

/** @param {Page} page @param {Selection} selection @param {() => void} redraw */
function searchBox(page, { paths, whole }, redraw) {
  const describe = () => page.text("find") && `in ${shareText(shareOf(tallyMatches(page.profile, paths, page.text("find")), whole))} of the time`;
  const found = el("output", { id: "found" }, describe());
  const oninput = () => {
    page.change({ find: input.value }, { redraw: false });
    found.textContent = describe();
    redraw();
  };
  const input = el("input", { id: "find", type: "search", placeholder: "Find a function", "aria-label": "Find a function", value: page.text("find"), oninput });
  return [input, found];
}

/** @param {Page} page @param {HTMLElement} into */
export function flameView(page, into) {
  const selection = page.selection();
  const direction = page.choice("direction", ["down", "up"]);
  const libraries = page.choice("libraries", ["folded", "whole"]);
  const toolbar = el("div", { class: "toolbar" },
    segments("direction", "Direction", { down: "Top-down", up: "Bottom-up" }, direction, (value) => page.change({ direction: value, zoom: null })),
    sampleControls(page),
    page.profile.is_sampled && segments("libraries", "Libraries", { folded: "Fold libraries", whole: "Every frame" }, libraries, (value) => page.change({ libraries: value, zoom: null })));
  into.append(samplesBanner(page), toolbar);
  if (selection.whole.seconds <= 0) {
    into.append(empty("No samples here", "Choose other threads or a longer span. A very short program needs `flopwatch run --rate 1000`."));
    return;
  }
  const root = buildFlame(page.profile, selection.paths, { bottomUp: direction === "up", folded: libraries === "folded" });
  const focus = branchAt(root, page.text("zoom"));
  const frame = el("div", { id: "flame", class: "frame", tabindex: 0, role: "application", "aria-label": "Flame graph. Arrows move, Enter zooms in, and Escape zooms out." });
  into.append(frame);
  const { redraw, save } = showGraph(page, frame, focus, selection);
  toolbar.append(...searchBox(page, selection, redraw), button("unzoom", "Reset zoom", () => page.change({ zoom: null }, { isStep: true }), { disabled: focus === root }), save);
  const hasRuntime = page.profile.functions.some((facts) => facts.is_chore);
  const key = Object.entries(FLAME_COLOURS).filter(([name]) => hasRuntime || !name.endsWith("runtime")).map(([name, colour]) => el("span", {}, el("i", { style: `background:${colour}` }), name));
  into.append(page.profile.is_sampled ? el("div", { class: "legend" }, key) : "");
  if (!page.profile.is_sampled) into.append(note("These are regions. For functions and lines, record the program with `flopwatch run`."));
  else into.append(
    note("Click a frame to zoom in and see its source. Keys: arrows move, Enter zooms in, and Escape zooms out."),
    ...focusPanel(page, focus === root ? hottestOwn(page.profile, root) : focus, selection));
}
