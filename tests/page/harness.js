// Runs the built flopwatch in a scratch folder. FLOPWATCH_BUILD names the build folder.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe } from "node:test";
import { fileURLToPath } from "node:url";
import { launch, openPage } from "./browser.js";

export const folder = mkdtempSync(join(tmpdir(), "flopwatch-page-"));
export const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));
export const PARTICLES = fixture("v1/particles.fwp");
let browser;
let pages = 0;

export const suite = (name, tests) =>
  describe(name, () => {
    before(async () => (browser = await launch()));
    after(async () => {
      await browser.close();
      rmSync(folder, { recursive: true });
    });
    tests();
  });

export const call = (program, ...words) =>
  execFileSync(program, words.map(String), { cwd: folder, encoding: "utf8", stdio: "pipe", env: { ...process.env, XDG_CACHE_HOME: folder } });
export const flopwatch = (...words) => call(join(process.env.FLOPWATCH_BUILD, "bin/flopwatch"), ...words);
export const report = (view, ...words) => JSON.parse(flopwatch("report", "--json", "--view", view, ...words));

export function save(name, content) {
  writeFileSync(join(folder, name), content);
  return name;
}

export function html(...words) {
  const name = `page-${++pages}.html`;
  flopwatch("html", "-o", name, ...words);
  return name;
}

/** A NESO-Particles file. Regions are [name, start, end, flops, bytes]. */
export const saveRank = (base, rank, regions) =>
  save(`${base}.${rank}.json`, JSON.stringify({ rank, events: [], regions: regions.map(([name, start, end, flops = 0, bytes = 0]) => ["loop", name, start, end, 0, bytes, flops]) }));

/** Any console message, error or request fails the test. */
export async function visit(name, fragment, use, options) {
  const { page, faults } = await openPage(browser, join(folder, name), fragment, options);
  try {
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

export const cells = (page, id) => page.$$eval(`#${id} tbody tr`, (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

export const assertNear = (found, expected, margin, what = "") =>
  assert.ok(Math.abs(found - expected) <= margin, `${what}: ${found} is not within ${margin} of ${expected}`);
