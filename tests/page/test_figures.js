// The page adds up spans by itself. Its figures must be those of `flopwatch report`.
import assert from "node:assert/strict";
import { it } from "node:test";
import { withModel } from "./browser.js";
import { PARTICLES, assertNear, fixture, html, report, suite, visit } from "./harness.js";

const SPANS = [[], [0.45, 0.62]];
const fragmentOf = ([start, end]) => (start ? `&s=${start}&e=${end}` : "");
const flagsOf = ([start, end]) => (start ? ["-s", start, "-e", end] : []);

function assertShare(found, row, key, what) {
  for (const [part, suffix] of [["value", ""], ["low", "_low"], ["high", "_high"]]) assertNear(found[part], row[key + suffix], 3e-4, `${what} ${key}${suffix}`);
}

const functionShares = (model, { shareOf, addTally, emptyTally, functionOf }) => {
  const { paths, whole } = model.selection();
  const tallies = {};
  for (const { frames, tally } of paths)
    for (const name of new Set(frames.map((frame) => functionOf(model.profile, frame).name))) addTally((tallies[name] ??= emptyTally()), tally);
  return Object.fromEntries(Object.entries(tallies).map(([name, tally]) => [name, shareOf(tally, whole)]));
};

const lineShares = (model, { shareOf, tallyLines }) => {
  const { paths, whole } = model.selection();
  return Object.fromEntries([...tallyLines(model.profile, paths).values()].map((row) => [`${model.profile.files[row.file].path}:${row.line}`, {
    total: shareOf(row.total, whole), self: shareOf(row.self, whole), rest: [...row.parts.values()].reduce((rest, part) => rest - part.seconds, row.total.seconds),
  }]));
};

suite("figures", () => {
  it("gives functions the report's shares and intervals", async () => {
    for (const recording of [PARTICLES, fixture("v1/solver.fwp")]) {
      await visit(html(recording), "", async (page) => {
        for (const time of ["wall", "cpu"]) {
          for (const span of SPANS) {
            const shares = await withModel(page, `threads=all&time=${time}${fragmentOf(span)}`, functionShares);
            const rows = report("flat", recording, "--time", time, ...flagsOf(span)).flat;
            assert.ok(rows.length > 5);
            for (const row of rows.filter((one) => rows.filter((other) => other.function === one.function).length === 1))
              assertShare(shares[row.function], row, "share", `${time} ${span} ${row.function}`);
          }
        }
      });
    }
  });

  it("gives lines the report's shares, with parts that add up", () =>
    visit(html(PARTICLES), "", async (page) => {
      for (const span of SPANS) {
        const shares = await withModel(page, `threads=all${fragmentOf(span)}`, lineShares);
        const rows = report("source", PARTICLES, "--file", "particles.c", ...flagsOf(span)).source.filter((row) => row.total_s > 0);
        assert.ok(rows.length > 5);
        for (const row of rows) {
          const found = shares[`${row.file}:${row.line}`];
          assertShare(found.total, row, "share", row.line);
          assertShare(found.self, row, "self_share", row.line);
          assertNear(found.rest, 0, 1e-9);
        }
      }
    }));

  it("gives a span's regions and operations the report's totals", () =>
    visit(html(PARTICLES), "", async (page) => {
      const found = await withModel(page, fragmentOf(SPANS[1]), (model) => ({ regions: model.regions(), ops: model.operations() }));
      for (const view of ["regions", "ops"]) {
        const rows = report(view, PARTICLES, ...flagsOf(SPANS[1]))[view];
        assert.ok(rows.length > 1);
        assert.deepEqual(found[view].map((row) => row.path ?? row.shape), rows.map((row) => row.path ?? row.shape));
        const keys = ["calls", "seconds", "flops", "bytes", ...(view === "regions" ? ["self_s", "max_s"] : [])];
        rows.forEach((row, i) => keys.forEach((key) => assertNear(found[view][i][key], row[key], 1e-4 * row[key], `${view} ${key}`)));
      }
    }));
});
