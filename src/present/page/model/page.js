// A page's data, and what the user has chosen to see of it, which lives in the URL's fragment.
import { busiestThreads, selectRegions, selectSamples } from "#page/model/stacks.js";
import { Timeline } from "#page/model/timeline.js";
import { operationsIn, regionsIn } from "#page/model/work.js";

/** @typedef {Record<string, string | number | null>} Changes null takes a key out */

/** @param {string} base64 @returns {Promise<PageData>} */
export function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

export class Page {
  /** @type {Timeline | undefined} */
  #timeline;

  /** @param {PageData} data @param {(redraw: boolean, isStep: boolean) => void} onChange a step is one that Back undoes */
  constructor(data, onChange) {
    this.data = data;
    this.onChange = onChange;
    this.choices = new URLSearchParams();
  }

  /** Only the views of a profile ask for it. */
  get profile() {
    return /** @type {Profile} */ (this.data.profile);
  }

  get timeline() {
    return (this.#timeline ??= new Timeline(this.profile.timeline));
  }

  /** @param {string} key */
  text(key) {
    return this.choices.get(key) ?? "";
  }

  /** NaN if there is none. @param {string} key */
  number(key) {
    return Number.parseFloat(this.text(key));
  }

  /** @template {string} T @param {string} key @param {readonly T[]} allowed @param {T} usual */
  choice(key, allowed, usual = allowed[0]) {
    return allowed.find((value) => value === this.text(key)) ?? usual;
  }

  /** @param {string} startKey @param {string} endKey @returns {Span | null} */
  spanAt(startKey, endKey) {
    const span = { start: this.number(startKey), end: this.number(endKey) };
    return span.start < span.end && Number.isFinite(span.end - span.start) ? span : null;
  }

  get span() {
    return this.spanAt("s", "e");
  }

  /** @param {Changes} changes */
  #changed(changes) {
    const choices = new URLSearchParams(this.choices);
    for (const [key, value] of Object.entries(changes)) {
      if (value === null || value === "") choices.delete(key);
      else choices.set(key, String(value));
    }
    return choices;
  }

  /** @param {Changes} changes */
  link(changes) {
    return `#${this.#changed(changes)}`;
  }

  /** @param {Changes} changes @param {{ redraw?: boolean, isStep?: boolean }} options */
  change(changes, { redraw = true, isStep = false } = {}) {
    this.choices = this.#changed(changes);
    this.onChange(redraw, isStep);
  }

  get filter() {
    const time = this.choice("time", /** @type {const} */ (["wall", "cpu"]), this.profile.time);
    return { time, threads: this.choice("threads", ["main", "other", "all"], busiestThreads(this.profile)), span: this.span };
  }

  selection() {
    if (this.profile.is_sampled) return selectSamples(this.profile, this.filter);
    return selectRegions(this.profile, regionsIn(this.profile, this.timeline, this.span));
  }

  /** @returns {OperationRow[]} */
  operations() {
    return this.span ? operationsIn(this.profile, this.timeline, this.span) : this.profile.ops;
  }

  /** @returns {RegionRow[]} */
  regions() {
    return this.span ? regionsIn(this.profile, this.timeline, this.span) : this.profile.regions;
  }
}
