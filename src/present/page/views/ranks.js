// How the ranks of a job differ.
import { empty, note, notice, section } from "#page/draw/dom.js";
import { plotFigure } from "#page/draw/plot.js";
import { numberColumn, table, textColumn } from "#page/draw/table.js";
import { count, duration, figure } from "#page/model/format.js";
import { wholeRunNote } from "#page/views/controls.js";

/** @typedef {import("#page/model/page.js").Page} Page */

const KINDS = { function: "Functions", mpi: "MPI calls", region: "Regions" };

/** @param {RankRow[]} ranks @param {number} width */
function timesPlot(ranks, width) {
  const parts = /** @type {const} */ ([["working_s", "working"], ["mpi_s", "in MPI"], ["mpi_start_end_s", "starting and ending MPI"], ["unplaced_s", "queued, not placed"]]);
  const series = parts.filter(([key]) => key !== "unplaced_s" || ranks.some((rank) => rank[key] > 0)).map(([key, name], i) => ({
    name, style: /** @type {const} */ ("bars"),
    points: ranks.map((rank) => {
      const low = parts.slice(0, i).reduce((sum, [below]) => sum + rank[below], 0);
      /** @type {[string, string][]} */
      const facts = [["Host", rank.host ?? "unknown"], [name, `${duration(rank[key])} ±${duration(rank.margin_s)}`]];
      return { x: rank.rank, y: low + rank[key], low, tip: { title: `Rank ${rank.rank}`, facts } };
    }),
  }));
  return plotFigure("ranks", {
    title: "Each rank's main thread", series, width: Math.min(width, 520 + 30 * ranks.length), height: 320,
    x: { label: "Rank", whole: true }, y: { label: "Elapsed time (s)", range: [0, 1.05 * Math.max(...ranks.map((rank) => rank.elapsed_s), 1e-9)] },
  });
}

/** @param {Page} page @param {HTMLElement} into */
export function ranksView(page, into) {
  const { profile } = page;
  if (profile.by_rank.length < 2) {
    into.append(empty("Only one rank", "To record an MPI job: `mpirun flopwatch run -- ./program`"));
    return;
  }
  into.append(wholeRunNote(page), ...profile.findings.filter(({ kind }) => kind === "imbalance" || kind === "crowded_rank").map(({ text }) => notice("finding", text)));
  if (profile.is_sampled) into.append(timesPlot(profile.by_rank, into.clientWidth - 60));
  for (const [kind, title] of Object.entries(KINDS)) {
    const rows = profile.ranks.filter((row) => row.kind === kind);
    if (rows.length === 0) continue;
    into.append(section(title, table(page, `ranks-${kind}`, rows, [
      textColumn("Name", ({ group, name }) => (group ? `${group}:${name}` : name)),
      numberColumn("Min", (row) => row.min_s, duration),
      numberColumn("Mean", (row) => row.mean_s, duration),
      numberColumn("Max", (row) => row.max_s, duration),
      numberColumn("Margin of max", (row) => row.margin_s || null, (seconds) => (seconds ? `±${duration(seconds)}` : "–")),
      numberColumn("On rank", (row) => row.max_rank, count),
      numberColumn("Max ÷ mean", (row) => row.max_s / row.mean_s, figure),
    ])));
  }
  into.append(note("Functions have their total time on each rank's main thread. Regions are summed over a rank's threads."));
}
