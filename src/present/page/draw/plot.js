// A plot with two labelled axes, as SVG.
import { el, fitted, svg } from "#page/draw/dom.js";
import { saveButtons } from "#page/draw/save.js";
import { FONT, PALETTE, currentTheme } from "#page/draw/theme.js";
import { tipped } from "#page/draw/tooltip.js";
import { plain, roundSteps } from "#page/model/format.js";

/** @typedef {import("#page/draw/theme.js").Theme} Theme */
/** @typedef {{ label: string, log?: 2 | 10, whole?: boolean, write?: (value: number) => string, range?: [number, number] }} Axis */
/** @typedef {{ x: number, y: number, low?: number, high?: number, scale?: number, isRing?: boolean, tip?: import("#page/draw/tooltip.js").Tip }} Point */
/** @typedef {{ name: string, points: Point[], style: "points" | "line" | "bars" | "roof", isFaint?: boolean }} Series a bar goes from `low` to `y` */
/** @typedef {{ x: number, label: string, low?: number, high?: number }} Mark */
/** @typedef {{ title: string, x: Axis, y: Axis, series: Series[], marks?: Mark[], key?: string, width?: number, height?: number }} Plot earlier series lie on top */
/** @typedef {{ at: (value: number) => number, ticks: number[] }} Scale */

const PADDING = { left: 66, top: 46, bottom: 48, right: 22 };
const SHAPES = ["M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", "M-4-4h8v8h-8z", "M0-5.5l5.5 9.5h-11z", "M0-5.5L5.5 0 0 5.5-5.5 0z", "M0 5.5l5.5-9.5h-11z"];

/** @param {number} base @param {number} low @param {number} high @param {number} most */
function logTicks(base, low, high, most) {
  const first = Math.floor(Math.log(low) / Math.log(base));
  const powers = Array.from({ length: Math.ceil(Math.log(high) / Math.log(base)) - first + 1 }, (_, i) => first + i);
  const within = (/** @type {number[]} */ values) => values.filter((value) => value >= low * 0.999 && value <= high * 1.001);
  const fine = within(powers.flatMap((power) => (base === 10 ? [1, 2, 5] : [1]).map((factor) => factor * base ** power)));
  if (fine.length < 2) return roundSteps(low, high, most).values;
  const stride = Math.ceil((powers.length - 2) / most);
  return fine.length <= most ? fine : within(powers.filter((power) => power % Math.max(stride, 1) === 0).map((power) => base ** power));
}

/** @param {Axis} axis @param {number[]} values @param {number} from @param {number} to pixels @param {number} spacing @returns {Scale} */
function scaleOf(axis, values, from, to, spacing) {
  const warp = axis.log ? Math.log : (/** @type {number} */ value) => value;
  const least = values.reduce((a, b) => Math.min(a, b), Infinity);
  const most = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const pad = axis.whole ? Math.max(0.6, (most - least) / 40) : (most - least) / 20 || 1;
  const [low, high] = axis.range ?? (axis.log ? [least / 1.3, most * 1.3] : [least - pad, most + pad]);
  const room = Math.max(Math.abs(to - from) / spacing, 2);
  return {
    at: (value) => Number((from + ((to - from) * (warp(value) - warp(low))) / (warp(high) - warp(low))).toFixed(2)),
    ticks: axis.log ? logTicks(axis.log, low, high, room) : roundSteps(low, high, room, axis.whole ? 1 : 0).values,
  };
}

/** A ring lets what is beneath it show. @param {string} colour @param {boolean | undefined} isRing @param {number} scale @param {Theme} theme */
const lookOf = (colour, isRing, scale, theme) =>
  (isRing ? { fill: theme.paper, "fill-opacity": 0.35, stroke: colour, "stroke-width": 2.25 / scale } : { fill: colour, stroke: theme.paper, "stroke-width": 0.75 / scale });

/** @param {Series} series @param {number} index @param {Scale} x @param {Scale} y @param {Theme} theme */
function drawSeries({ name, points, style, isFaint }, index, x, y, theme) {
  const colour = style === "roof" || isFaint ? theme.faint : PALETTE[index % PALETTE.length];
  const path = points.map((point, i) => `${i ? "L" : "M"}${x.at(point.x)} ${y.at(point.y)}`).join("");
  const pieces = [];
  if (style !== "points" && style !== "bars") pieces.push(svg("path", { d: path, fill: "none", stroke: colour, "stroke-width": style === "roof" ? 1.25 : 2 }));
  if (style === "roof") {
    const [from, to] = points.map((point) => [x.at(point.x), y.at(point.y)]);
    const angle = (Math.atan2(to[1] - from[1], to[0] - from[0]) * 180) / Math.PI;
    const isFlat = from[1] === to[1];
    const halo = { stroke: theme.paper, "stroke-width": 3, "paint-order": "stroke" };
    const text = { x: isFlat ? -8 : 12 + 84 * (index % 3), y: -4, fill: colour, "font-size": 11, "text-anchor": isFlat ? "end" : "start", ...halo };
    return svg("g", {}, pieces, svg("text", { ...text, transform: `translate(${isFlat ? to : from}) rotate(${angle})` }, name));
  }
  for (const { x: across, y: up, low, high, scale = 1, isRing, tip } of points) {
    const tips = tip ? tipped(() => tip) : {};
    const width = Math.min(0.8 * (x.at(across + 1) - x.at(across)), 70);
    if (style === "bars") {
      pieces.push(svg("rect", { x: x.at(across) - width / 2, y: y.at(up), width, height: y.at(low ?? 0) - y.at(up), fill: colour, ...tips }));
      continue;
    }
    if (low !== undefined && high !== undefined)
      pieces.push(svg("path", { d: `M${x.at(across)} ${y.at(low)}V${y.at(high)}m-3 0h6M${x.at(across) - 3} ${y.at(low)}h6`, stroke: colour, opacity: 0.7 }));
    const look = style === "line" ? { "fill-opacity": 0 } : lookOf(colour, isRing, scale, theme);
    const transform = `translate(${x.at(across)} ${y.at(up)})${scale === 1 ? "" : ` scale(${scale.toFixed(2)})`}`;
    pieces.push(svg("path", { class: isRing ? "point ring" : "point", d: SHAPES[index % SHAPES.length], transform, ...look, ...tips }));
  }
  return svg("g", { opacity: isFaint ? 0.55 : null }, pieces);
}

/** @param {Series[]} named @param {number} left @param {number} width @param {Theme} theme */
const drawLegend = (named, left, width, theme) =>
  named.map(({ name, style, points, isFaint }, i) =>
    svg("g", { transform: `translate(${left + 8} ${PADDING.top + 10 + 19 * i})` },
      svg("path", { d: style === "line" ? "M-7-1.5h14v3h-14z" : SHAPES[style === "bars" ? 1 : i % SHAPES.length],
        ...lookOf(isFaint ? theme.faint : PALETTE[i % PALETTE.length], points[0]?.isRing, 1, theme) }),
      svg("text", { x: 13, y: 4 }, fitted(name, width - 24))));

/** @param {Plot} plot @param {Theme} theme */
function drawPlot({ title, x: across, y: up, series, marks = [], key, width = 640, height = 360 }, theme) {
  const named = series.filter(({ style }) => style !== "roof");
  const hasLegend = named.some(({ name }) => name);
  const legendWidth = hasLegend ? Math.min(7 * Math.max(...named.map(({ name }) => name.length)) + 30, width / 3) : 0;
  const { left, top } = PADDING;
  const [right, bottom] = [width - PADDING.right - legendWidth, height - PADDING.bottom];
  const points = series.flatMap((one) => one.points);
  const x = scaleOf(across, points.map((point) => point.x), left, right, 62);
  const y = scaleOf(up, points.flatMap((point) => [point.y, point.low ?? point.y, point.high ?? point.y]), bottom, top, 36);
  const label = { fill: theme.faint, "text-anchor": "middle" };
  return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title, "font-family": FONT, "font-size": 12, fill: theme.ink },
    svg("rect", { width, height, fill: theme.paper }),
    svg("text", { x: left, y: 20, "font-size": 14, "font-weight": 600 }, title),
    key && svg("text", { x: right, y: top - 8, fill: theme.faint, "text-anchor": "end", style: "white-space: pre" }, key),
    x.ticks.map((tick) => svg("g", {},
      svg("path", { d: `M${x.at(tick)} ${top}V${bottom}`, stroke: theme.grid }),
      svg("text", { ...label, x: x.at(tick), y: bottom + 17 }, (across.write ?? plain)(tick)))),
    y.ticks.map((tick) => svg("g", {},
      svg("path", { d: `M${left} ${y.at(tick)}H${right}`, stroke: theme.grid }),
      svg("text", { ...label, x: left - 7, y: y.at(tick) + 4, "text-anchor": "end" }, (up.write ?? plain)(tick)))),
    svg("path", { d: `M${left} ${top}V${bottom}H${right}`, fill: "none", stroke: theme.faint }),
    svg("text", { x: (left + right) / 2, y: height - 9, "text-anchor": "middle" }, across.label),
    svg("text", { transform: `translate(16 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, up.label),
    marks.map((mark, i) => {
      const half = 3.4 * mark.label.length;
      const isCrowded = marks.slice(0, i).some((other) => Math.abs(x.at(other.x) - x.at(mark.x)) < half + 3.4 * other.label.length);
      return svg("g", { class: "step" },
        mark.low && mark.high && svg("rect", { x: x.at(mark.low), y: top, width: x.at(mark.high) - x.at(mark.low), height: bottom - top, fill: theme.faint, opacity: 0.13 }),
        svg("path", { d: `M${x.at(mark.x)} ${top}V${bottom}`, stroke: theme.ink, "stroke-dasharray": "4 3" }),
        svg("text", { x: Math.min(Math.max(x.at(mark.x), half), width - half), y: top + (isCrowded ? 13 : -5), "text-anchor": "middle" }, mark.label));
    }),
    svg("svg", { x: left, y: top, width: right - left, height: bottom - top, viewBox: `${left} ${top} ${right - left} ${bottom - top}` },
      series.map((one, i) => one.style === "roof" && drawSeries(one, i, x, y, theme)),
      named.map((one, i) => drawSeries(one, i, x, y, theme)).reverse()),
    hasLegend && drawLegend(named, right + 14, legendWidth, theme));
}

/** @param {string} name of a saved file @param {Plot} plot */
export const plotFigure = (name, plot) =>
  el("figure", { id: name }, drawPlot(plot, currentTheme()), el("figcaption", {}, saveButtons(name, (theme) => drawPlot(plot, theme))));
