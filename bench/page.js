// usage: node page.js PAGE
// Prints, as JSON, how long a page takes to open and to pan, and what it shows.
import { launch, openPage, settle, withModel } from "../tests/page/browser.js";

const FRAMES = 120;

/** Sorts them. @param {number[]} values */
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

const browser = await launch();
const { page, faults } = await openPage(browser, process.argv[2], "view=timeline");
await settle(page);
const usable = await page.evaluate(() => performance.now());

/** Milliseconds from frame to frame, with a key pressed for each. @param {string[]} keys */
const frameTimes = (keys) =>
  page.$eval("#timeline", async (frame, [pressed, count]) => {
    const times = [];
    for (let i = 0; i < count; i++) {
      const start = performance.now();
      if (pressed.length) frame.dispatchEvent(new KeyboardEvent("keydown", { key: pressed[i % pressed.length] }));
      await new Promise(requestAnimationFrame);
      times.push(performance.now() - start);
    }
    return times;
  }, [keys, FRAMES]);

const idle = median(await frameTimes([]));
await page.press("#timeline", "+");
const pans = await frameTimes(["ArrowLeft", "ArrowRight"]);
console.log(JSON.stringify({
  faults,
  usable_s: usable / 1000,
  idle_frame_ms: idle,
  pan_frame_ms: median(pans),
  slow_frame_ms: pans[Math.floor(0.95 * FRAMES)],
  outliers: await page.$$eval("#outliers tbody tr", (rows) => rows.map((row) => row.innerText.split("\t"))),
  says_merged: /-s \S+ -e /.test(await page.innerText("#merged")),
  totals: await withModel(page, "s=-1&e=1e9", (model) => model.regions().map((row) => [row.path.at(-1), row.calls, row.flops])),
}));
await browser.close();
