// The machine's caches, bandwidth and peak arithmetic.
import { el, empty, note, notice, section, segments } from "#page/draw/dom.js";
import { plotFigure } from "#page/draw/plot.js";
import { numberColumn, table, textColumn } from "#page/draw/table.js";
import { counted, figure, size } from "#page/model/format.js";

/** @typedef {import("#page/model/page.js").Page} Page */
/** @typedef {import("#page/draw/plot.js").Plot} Plot */

const MIXES = /** @type {Record<string, string>} */ ({ mul_add: "multiply and add", fma: "FMA", fma_add: "FMA and add" });
const COSTS = /** @type {Record<string, string>} */ ({
  dependent_add: "add, in a dependent chain", dependent_multiply: "multiply or FMA, in a dependent chain", dependent_divide: "divide, in a dependent chain",
  store_to_load: "store and then load, in a dependent chain", single_divide: "divide, single", double_divide: "divide, double",
  single_vector_divide: "divide, single, in a vector", double_vector_divide: "divide, double, in a vector", instruction: "simple instruction",
  load: "load from L1", random_load: "random load from memory",
});

/** @param {number} bytes @param {number} value @param {string} unit @returns {import("#page/draw/plot.js").Point} */
const pointAt = (bytes, value, unit) => ({ x: bytes, y: value, tip: { title: size(bytes), facts: [[unit, figure(value)]] } });

/** @param {Machine} machine @returns {Plot} */
const latencyPlot = ({ curves, caches }) => ({
  title: "Latency of a load", width: 590,
  x: { label: "Working set", log: 2, write: size }, y: { label: "Latency (ns)", log: 10 },
  series: [{ name: "", style: "line", points: curves.latency.map((point) => pointAt(point.bytes, point.latency_ns, "ns")) }],
  marks: caches.flatMap(({ level, measured_bytes: x, measured_bytes_low: low, measured_bytes_high: high }) =>
    (x ? [{ x, low: low ?? x, high: high ?? x, label: `L${level} ${size(x)}` }] : [])),
});

/** @param {Machine} machine @param {CoreSet} coreSet @param {number} cores @returns {Plot} */
function bandwidthPlot(machine, coreSet, cores) {
  const curve = machine.curves.bandwidth[coreSet];
  const series = Object.keys(curve[0].gbyte_per_s).map((name) => ({
    name, style: /** @type {const} */ ("line"),
    points: curve.flatMap(({ bytes, gbyte_per_s: { [name]: rate } }) => (rate ? [pointAt(bytes, rate, `${name}, GB/s`)] : [])),
  }));
  return {
    title: `Bandwidth on ${counted(cores, "core")}`, width: 590, series,
    x: { label: cores > 1 ? "Working set of each core" : "Working set", log: 2, write: size }, y: { label: "Read plus written (GB/s)", log: 10 },
    marks: cores > 1 ? [] : latencyPlot(machine).marks?.map((mark) => ({ ...mark, label: mark.label.split(" ")[0] })),
  };
}

/** @param {Page} page @param {HTMLElement} into */
export function machineView(page, into) {
  const machines = page.data.machines ?? [];
  const machine = machines[page.number("machine")] ?? machines[0];
  if (!machine) {
    into.append(empty("The machine has not been measured", "Run `flopwatch machine` there once, while it is idle, and write this page again."));
    return;
  }
  /** @type {[CoreSet, number][]} */
  const coreSets = machine.threads > 1 ? [["one_core", 1], ["all_cores", machine.threads]] : [["one_core", 1]];
  const measured = (/** @type {MemoryLevel} */ { level, measured_bytes: bytes, measured_bytes_low: low, measured_bytes_high: high }) =>
    (bytes ? [size(bytes), el("small", {}, `${size(low)} to ${size(high)}`)] : level ? "no clear step" : "–");
  into.append(
    machine.hosts ? el("div", { class: "toolbar" }, segments("machine", "Hosts", Object.fromEntries(machines.map(({ hosts }, i) => [i, hosts ?? ""])),
      String(machines.indexOf(machine)), (value) => page.change({ machine: value }))) : "",
    note(`${machine.cpu}, with ${counted(machine.cores, "core")}. Measured on ${machine.measured_at.slice(0, 10)}. A cache line is ${size(machine.line.measured_bytes)} by measurement, and ${size(machine.line.reported_bytes)} as reported.`),
    ...machine.warnings.map((text) => notice("warning", text)),
    el("div", { class: "figures" }, plotFigure("latency", latencyPlot(machine)), coreSets.map(([coreSet, cores]) => plotFigure(`bandwidth-${cores}`, bandwidthPlot(machine, coreSet, cores)))),
    section("Caches and memory", table(page, "levels", [...machine.caches, machine.memory], [
      textColumn("Level", ({ level }) => (level ? `L${level}` : "memory")),
      { title: "Measured size", value: (row) => row.measured_bytes, show: measured },
      numberColumn("Reported size", (row) => row.reported_bytes, size),
      numberColumn("Latency (ns)", (row) => row.latency_ns, figure),
      ...coreSets.map(([coreSet, cores]) => numberColumn(`Read GB/s on ${counted(cores, "core")}`, (/** @type {MemoryLevel} */ row) => row.bandwidth?.[coreSet]?.gbyte_per_s.read, figure)),
    ])),
    section("Peak arithmetic", table(page, "peaks", machine.peaks, [
      textColumn("Instructions", (row) => row.instructions),
      textColumn("Mix", (row) => MIXES[row.mix] ?? row.mix),
      textColumn("Precision", (row) => row.precision),
      ...coreSets.map(([coreSet, cores]) => numberColumn(`GFLOP/s on ${counted(cores, "core")}`, (/** @type {Machine["peaks"][0]} */ row) => row.gflop_per_s[coreSet], figure)),
    ])),
    machine.costs_ns ? section("Costs on one core", table(page, "costs", Object.entries(machine.costs_ns), [
      textColumn("Operation", ([key]) => COSTS[key] ?? key),
      numberColumn("Each (ns)", ([, ns]) => ns, figure),
    ])) : "");
}
