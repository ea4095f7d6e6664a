// The one tooltip, which follows the pointer or the keyboard's place.
import { el } from "#page/draw/dom.js";

/** @typedef {{ title: string, facts: [string, string][] }} Tip */

const box = el("div", { id: "tooltip", role: "status", hidden: true });

/** @param {{ clientX: number, clientY: number }} at @param {Tip[]} tips */
export function showTips(at, tips) {
  if (!box.isConnected) document.body.append(box);
  box.hidden = tips.length === 0;
  box.replaceChildren(...tips.flatMap(({ title, facts }) => [
    el("b", {}, title),
    el("dl", {}, facts.flatMap(([label, value]) => [el("dt", {}, label), el("dd", {}, value)])),
  ]));
  const { clientWidth, clientHeight } = document.documentElement;
  const fits = at.clientX + box.offsetWidth + 24 < clientWidth;
  box.style.left = `${Math.max(fits ? at.clientX + 14 : at.clientX - box.offsetWidth - 14, 4)}px`;
  box.style.top = `${Math.max(Math.min(at.clientY + 16, clientHeight - box.offsetHeight - 8), 4)}px`;
}

export function hideTips() {
  box.hidden = true;
}

/** Attributes that give an element a tip. @param {() => Tip} tip */
export const tipped = (tip) => ({ onpointermove: (/** @type {PointerEvent} */ event) => showTips(event, [tip()]), onpointerleave: hideTips });
