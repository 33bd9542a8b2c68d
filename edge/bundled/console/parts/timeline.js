// The latest actions side by side in time: what queued, ran, held, or waited for a person.

import { html, redraw } from "../dom.js";
import { enquiry } from "../enquiry.js";
import { clock, duration, title, when } from "../words.js";

const MOST_ROWS = 8;
const LEAST_GAP_MS = 60_000;
const PHASES = { queued: "queued", running: "running", holding: "holding", waiting: "waiting for a person" };
const TOTALS = { queued: "queued", running: "ran", waiting: "waited", holding: "held", ahead: "still to hold" };

export function timeline(station) {
  const [rows, axis] = [html(".lanes"), html(".axis")];
  const legend = Object.entries(PHASES).map(([phase, words]) => html(`span.key.${phase}`, words));
  const element = html(".timeline", rows, axis, html(".row", legend));
  const asked = enquiry(station, async (ids) => {
    const { now, actions } = await station.call("history.timeline", { ids });
    return { phases: actions, clockAheadMs: Date.parse(now) - Date.now() };
  });

  function update() {
    const ran = station.records.latest.filter(({ status, ended, submitted }) => status !== "refused" || ended !== submitted);
    const records = [...ran.filter(({ ended }) => !ended).reverse(), ...ran.filter(({ ended }) => ended)].slice(0, MOST_ROWS);
    const news = [records.map((each) => [each.status, each.steps_done]), Object.keys(station.state.holds)];
    const { phases = {}, clockAheadMs = 0 } = asked.answer ?? {};
    asked.keepUp(records.map(({ id }) => id), news);
    const now = Date.now() + clockAheadMs;
    const known = records.filter(({ id }) => Object.hasOwn(phases, id) && phases[id].length);
    const lanes = latestSpell(known.map((record) => laneOf(record, phases[record.id], now)));
    const [from, until] = [Math.min(...lanes.map((lane) => lane.from)), Math.max(...lanes.map((lane) => lane.until))];
    redraw(rows, [lanes, asked.problem], () => (lanes.length ? lanes.map((lane) => drawLane(lane, from, until)) : html("p.note", asked.problem ?? "Nothing has run yet.")));
    const ends = lanes.length ? [when(from), duration((until - from) / 1000), clock(until)] : [];
    redraw(axis, ends, () => ends.map((words) => html("span", words)));
  }
  return { element, update };
}

function laneOf(record, phases, now) {
  const spans = phases.flatMap(({ phase, from, until, due }) => {
    const start = Date.parse(from);
    const span = { phase, from: start, until: until ? Date.parse(until) : Math.max(start, now) };
    const isToCome = !until && Date.parse(due) > now;
    return isToCome ? [span, { phase: "ahead", from: span.until, until: Date.parse(due) }] : [span];
  });
  return { id: record.id, words: title(record), spans, from: spans[0].from, until: spans.at(-1).until };
}

/** Oldest first, back to a gap so long that the rest would shrink to slivers. */
function latestSpell(lanes) {
  const spell = [];
  for (const lane of lanes.sort((a, b) => b.until - a.until)) {
    const from = Math.min(...spell.map((each) => each.from));
    if (spell.length && from - lane.until > Math.max(LEAST_GAP_MS, spell[0].until - from)) break;
    spell.push(lane);
  }
  return spell.sort((a, b) => a.from - b.from);
}

function drawLane({ id, words, spans }, from, until) {
  const percent = (ms) => `${(100 * ms) / (until - from || 1)}%`;
  const total = (phase) => spans.reduce((ms, span) => ms + (span.phase === phase ? span.until - span.from : 0), 0);
  const account = Object.entries(TOTALS)
    .filter(([phase]) => total(phase) >= 500)
    .map(([phase, name]) => `${name} ${duration(total(phase) / 1000)}`)
    .join(", ") || "under a second";
  return html(
    ".lane",
    { "data-id": id },
    html("p", html("span", { title: words }, words), html("small", account)),
    html(
      ".track",
      spans.map((span) => html(`i.${span.phase}`, { style: { left: percent(span.from - from), width: percent(span.until - span.from) } })),
    ),
  );
}
