// Saving a picture for a paper: always dark on white.
import { button, el } from "#page/draw/dom.js";
import { LIGHT } from "#page/draw/theme.js";

/** @typedef {(theme: import("#page/draw/theme.js").Theme) => SVGSVGElement} Drawing */

const PNG_SCALE = 3;
const MOST_PNG_PIXELS = 16000;

/** @param {Blob} blob @param {string} name */
function download(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** @param {SVGSVGElement} picture */
const markup = (picture) => new XMLSerializer().serializeToString(picture);

/** @param {SVGSVGElement} picture @param {string} name */
async function savePng(picture, name) {
  const image = el("img", { src: `data:image/svg+xml,${encodeURIComponent(markup(picture))}` });
  await image.decode();
  const scale = Math.min(PNG_SCALE, MOST_PNG_PIXELS / Math.max(image.width, image.height));
  const canvas = el("canvas", { width: Math.round(scale * image.width), height: Math.round(scale * image.height) });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => blob && download(blob, `${name}.png`));
}

/** @param {string} name of the file @param {Drawing} draw */
export const saveButtons = (name, draw) =>
  el("span", { class: "save" }, "Save as",
    button(`svg-${name}`, "SVG", () => download(new Blob([markup(draw(LIGHT))], { type: "image/svg+xml" }), `${name}.svg`)),
    button(`png-${name}`, "PNG", () => savePng(draw(LIGHT), name)));
