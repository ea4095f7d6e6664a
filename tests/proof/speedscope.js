// usage: node speedscope.js TRACE
// Opens a trace in speedscope, and prints what speedscope itself then saves. Any complaint fails.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { chromium } from "playwright-core";

const trace = resolve(process.argv[2]);
const script = `${trace}.js`;
writeFileSync(script, `speedscope.loadFileFromBase64("trace.json", "${readFileSync(trace, "base64")}")`);

const browser = await chromium.launch({
  executablePath: execSync("command -v chromium || command -v chromium-browser", { encoding: "utf8" }).trim(),
  args: ["--enable-unsafe-swiftshader"],
});
const page = await browser.newPage();
const complain = (text) => {
  console.error(text);
  process.exitCode = 1;
};
page.on("dialog", (dialog) => complain(dialog.message()));
page.on("pageerror", (error) => complain(error.message));
page.on("console", (message) => {
  if (["warning", "error"].includes(message.type()) && !/WebGL|GL Driver/.test(message.text())) complain(message.text());
});
await page.goto(`${import.meta.resolve("speedscope/dist/release/index.html")}#localProfilePath=${script}`);
const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export").click()]);
process.stdout.write(readFileSync(await download.path()));
await browser.close();
