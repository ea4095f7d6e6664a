// The page's measured work must be that of `flopwatch report`.
import assert from "node:assert/strict";
import { join } from "node:path";
import { it } from "node:test";
import { settle, withModel } from "./browser.js";
import { assertNear, cells, flopwatch, html, report, suite, visit } from "./harness.js";

const RUN = "arithmetic.fwp";
flopwatch("run", "-o", RUN, "--loops", "exact", "--rate", 1000, "--", join(process.env.FLOPWATCH_BUILD, "tests/programs/arithmetic"), 3);
const PAGE = html(RUN);
const ELAPSED = report("summary", RUN).elapsed_s;
const SPANS = [[], [0.15 * ELAPSED, 0.85 * ELAPSED].map((seconds) => Number(seconds.toFixed(4)))];
const flagsOf = ([start, end]) => (start ? ["-s", start, "-e", end] : []);
const fragmentOf = ([start, end]) => (start ? `&s=${start}&e=${end}` : "");
const figureIn = (text) => Number(text.replace(/[*~≥]/g, ""));

const functionRates = (model, { addTally, emptyTally, functionOf, measuredRate }) => {
  const { paths, whole } = model.selection();
  const tallies = {};
  for (const { frames, tally } of paths)
    for (const name of new Set(frames.map((frame) => functionOf(model.profile, frame).name))) addTally((tallies[name] ??= emptyTally()), tally);
  return Object.fromEntries(Object.entries(tallies).map(([name, tally]) => [name, measuredRate(tally, whole)]));
};

const trackFlops = (model) => model.timeline.workOver(model.span ?? model.timeline.extent, 100, null).flops.reduce((sum, flops) => sum + flops);

suite("measured work", () => {
  it("gives functions the report's rates and intervals", () =>
    visit(PAGE, "", async (page) => {
      for (const time of ["wall", "cpu"]) {
        for (const span of SPANS) {
          const found = await withModel(page, `threads=all&time=${time}${fragmentOf(span)}`, functionRates);
          const { flat } = report("flat", RUN, "--time", time, ...flagsOf(span));
          // functionRates goes by name, and the dynamic loader has a _start too.
          const rows = flat.filter((row) => row.measured_gflop_per_s && flat.filter((other) => other.function === row.function).length === 1);
          assert.ok(rows.length > 3);
          for (const row of rows)
            for (const key of ["measured_flops", "measured_gflop_per_s", "measured_gflop_per_s_low", "measured_gflop_per_s_high"])
              assertNear(found[row.function][key], row[key], 2e-3 * row[key], `${time} ${span} ${row.function} ${key}`);
        }
      }
    }));

  it("draws a track whose area is the samples' flops", () =>
    visit(PAGE, "view=timeline", async (page) => {
      const sampled = report("flat", RUN).flat.reduce((sum, row) => sum + row.self_measured_flops, 0);
      assertNear(await withModel(page, "", trackFlops), sampled, 1e-6 * sampled);
      const { x, y, width } = await page.locator("#timeline canvas").boundingBox();
      await page.mouse.move(x + width - 60, y + 60);
      await settle(page);
      assert.match(await page.locator("#tooltip").textContent(), /Measured GFLOP\/s[\d.]+/);
    }));

  it("gives lines the report's flops", () =>
    visit(PAGE, "view=source", async (page) => {
      const { files, line_flops: flops } = await withModel(page, "", (model) => model.profile);
      const rows = report("source", RUN, "--file", "arithmetic.c").source.filter((row) => row.measured_flops >= 1);
      assert.ok(rows.length > 5);
      for (const row of rows) assertNear(flops[`${files.findIndex(({ path }) => path === row.file)}:${row.line}`], row.measured_flops, 1e-5 * row.measured_flops, row.line);
      assert.equal((await page.locator("#listing .flops").allTextContents()).filter(Boolean).length, rows.length);
    }));

  it("shows the summary's rates, and marks those of regions that are measured", async () => {
    await visit(PAGE, "", async (page) => {
      const [first] = report("summary", RUN).summary;
      const [shown] = await cells(page, "summary-main");
      assertNear(figureIn(shown[2]), first.self_measured_gflop_per_s, 0.05 * first.self_measured_gflop_per_s);
      assert.equal((await cells(page, "hot-loops"))[0][0].split(":")[0], report("loops", RUN).loops[0].function);
    });
    await visit(PAGE, "view=regions", async (page) => {
      const rows = report("regions", RUN).regions;
      (await cells(page, "regions")).forEach((shown, i) => {
        const expected = rows[i].work_is_measured ? rows[i].measured_gflop_per_s : rows[i].gflop_per_s;
        assertNear(figureIn(shown.at(-2)), expected, 0.05 * expected, rows[i].name);
        assert.equal(shown.at(-2).startsWith("*"), rows[i].name === "silent");
        assert.equal(shown[0].includes("≠"), rows[i].name === "wrong");
      });
    });
  });
});
