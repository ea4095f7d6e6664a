// Where the timeline's ranks, threads and tracks go, from top to bottom.

/** @typedef {import("#page/model/timeline.js").Timeline} Timeline */
/** @typedef {{ y: number, height: number, track: import("#page/model/timeline.js").Track, lane: number }} Row */
/** @typedef {{ y: number, height: number, text: string, level: number, group: number }} Label level 0 is a group's */
/** @typedef {{ y: number, height: number, lanes: number[] | null }} RateRow measured GFLOP/s; null is all lanes */
/** @typedef {{ rows: Row[], rates: RateRow[], labels: Label[], bands: { y: number, height: number }[], height: number }} Layout */

const TRACK_HEIGHT = 19;
const RATE_HEIGHT = 64;
const GROUP_RATE_HEIGHT = 36;
const LEAST_TRACK_HEIGHT = 3;

/** @param {Lane} lane @param {boolean} namesProgram */
export const describeLane = (lane, namesProgram = false) =>
  `${namesProgram ? `${lane.program} ` : ""}${lane.number === 0 ? "main thread" : `${lane.worker ? "worker" : "thread"} ${lane.number}`}`;

/** A closed group shows the thread with the most to show. @param {Timeline} timeline @param {number[]} lanes */
function leadingLane(timeline, lanes) {
  const items = (/** @type {number} */ lane) => timeline.tracks[lane].flatMap((track) => track.series).reduce((sum, { first, end }) => sum + end - first, 0);
  return lanes.toSorted((a, b) => timeline.tracks[b].length - timeline.tracks[a].length || items(b) - items(a))[0];
}

/** @param {Timeline} timeline @param {Set<number>} open @param {number} room the height that closed groups should fit @returns {Layout} */
export function layOutRows(timeline, open, room) {
  /** @type {Layout} */
  const layout = { rows: [], rates: [], labels: [], bands: [], height: 0 };
  const addRate = (/** @type {number[] | null} */ lanes, /** @type {number} */ height) => {
    if (!timeline.data.has_arithmetic) return;
    layout.rates.push({ y: layout.height, height, lanes });
    layout.height += height + 6;
  };
  addRate(null, RATE_HEIGHT);
  const closedHeight = Math.min(Math.max(Math.floor((room - layout.height) / timeline.groups.length), 11), 50);
  timeline.groups.forEach(({ label, lanes }, group) => {
    const top = layout.height;
    if (open.has(group)) {
      const namesProgram = new Set(lanes.map((lane) => timeline.data.lanes[lane].program)).size > 1;
      layout.labels.push({ y: top, height: 24, text: `▾ ${label}`, level: 0, group });
      layout.height += 24;
      if (timeline.groups.length > 1) addRate(lanes, GROUP_RATE_HEIGHT);
      for (const lane of lanes) {
        timeline.tracks[lane].forEach((track, i) => {
          const place = { y: layout.height, height: TRACK_HEIGHT - 1 };
          if (i === 0) layout.labels.push({ ...place, text: describeLane(timeline.data.lanes[lane], namesProgram), level: 1, group });
          layout.labels.push({ ...place, text: track.label, level: 2, group });
          layout.rows.push({ ...place, track, lane });
          layout.height += TRACK_HEIGHT;
        });
        layout.height += 6;
      }
    } else {
      const lane = leadingLane(timeline, lanes);
      const tracks = timeline.tracks[lane];
      const height = Math.min(Math.max(Math.floor((closedHeight - 2) / tracks.length), LEAST_TRACK_HEIGHT), TRACK_HEIGHT);
      tracks.forEach((track, i) => layout.rows.push({ y: top + 1 + i * height, height, track, lane }));
      layout.height += Math.max(height * tracks.length + 2, 11);
      layout.labels.push({ y: top, height: layout.height - top, text: `▸ ${label}`, level: 0, group });
    }
    if (group % 2 === 0) layout.bands.push({ y: top, height: layout.height - top });
  });
  return layout;
}
