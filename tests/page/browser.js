// Opens pages from disk in headless Chromium, and notes every error and request.
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const installed = () => execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"], { encoding: "utf8" }).trim();

export const launch = () => chromium.launch({ executablePath: process.env.CHROMIUM ?? installed() });

export async function openPage(browser, path, fragment = "", options = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 }, ...options });
  const url = pathToFileURL(path).href;
  const faults = [];
  page.on("console", (message) => faults.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => faults.push(`error: ${error.message}`));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => /^(data|blob):/.test(request.url()) || request.url().startsWith(url) || faults.push(`request: ${request.url()}`));
  await page.goto(`${url}#${fragment}`);
  await page.waitForSelector("main");
  return { page, faults };
}

/** Waits until what was asked for has been painted. */
export const settle = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

/** Calls `use(model, modules)` inside the page, with a model of its own that has the fragment's choices. */
export const withModel = (page, fragment, use) =>
  page.evaluate(async ([choices, source]) => {
    const modules = Object.assign({}, ...(await Promise.all(["page", "share", "lines", "measured", "stacks", "work"].map((name) => import(`#page/model/${name}.js`)))));
    const model = new modules.Page(await modules.unpack(document.getElementById("data").textContent), () => {});
    model.choices = new URLSearchParams(choices);
    const { default: used } = await import(`data:text/javascript,export default ${encodeURIComponent(source)}`);
    return used(model, modules);
  }, [fragment, String(use)]);
