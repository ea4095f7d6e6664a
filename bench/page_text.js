// usage: node page_text.js PAGE
// Prints the text of a page's first view.
import { launch, openPage, settle } from "../tests/page/browser.js";

const browser = await launch();
const { page } = await openPage(browser, process.argv[2], "");
await settle(page);
console.log(await page.innerText("body"));
await browser.close();
