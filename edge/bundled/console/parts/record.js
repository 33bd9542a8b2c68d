// An action's record, as the feed shows it.

import { html, keyedList, live, redraw } from "../dom.js";
import { button } from "../forms.js";
import { plain } from "../plain.js";
import { moment, phrase, quantities, title, when } from "../words.js";
import { drawChange } from "./change.js";
import { drawPlateRead, plateReads } from "./plate_read.js";
import { doseTable, lotsIn, result } from "./results.js";
import { violation } from "./violation.js";

const OPEN = ["waiting", "queued", "running"];
const [RESULTS, BRIEF_RESULTS] = [8, 4];
const LONG_TEXT = 160;

/**
 * A list that `show(entries)` keeps up to date. An entry is a record, or a change that a search
 * found. A brief list has no details.
 */
export function feed(station, { isBrief = false } = {}) {
  const element = html("ol.feed", { tabindex: 0 });
  const rows = keyedList(element, () => html("li.record"));
  const drawn = new WeakMap();

  function draw(entry, isOpen) {
    if (entry.change) return drawChange(station, entry);
    if (isBrief) return [summary(entry, when), results(entry, BRIEF_RESULTS)];
    return [summary(entry, moment), results(entry, RESULTS, station), more(station, entry, isOpen)];
  }

  function show(entries) {
    rows(entries.map(({ id, seq }) => id ?? seq)).forEach((row, index) => {
      const entry = entries[index];
      if (drawn.get(row) === entry) return;
      drawn.set(row, entry);
      Object.assign(row.dataset, entry.change ? { event: entry.change.event } : { status: entry.status, id: entry.id });
      const isOpen = row.querySelector("details")?.open;
      redraw(row, entry, () => draw(entry, isOpen));
    });
  }
  return { element, show };
}

/** A client's words may be long enough to scroll, and then a keyboard must reach them. */
const longText = (selector, text) => html(selector, { tabindex: text.length > LONG_TEXT && 0 }, text);

function summary(record, timeInWords) {
  const { steps, vessels, status, violations, warnings, detail, approved_by: approver } = record;
  // Where it stands at a step, that step says most.
  const isAtAStep = violations.length > 0 || !["done", "queued"].includes(status);
  const step = Math.min(violations[0]?.step ?? record.steps_done, steps.length - 1);
  const place = isAtAStep ? `step ${step + 1} of ${steps.length}` : `${steps.length} steps`;
  const lots = lotsIn(record.doses);
  return [
    html(
      ".byline",
      html("span.tag", status),
      html("span.who", record.client, steps.length > 1 && ` · ${place}`),
      html("time", { datetime: record.submitted }, timeInWords(record.submitted)),
    ),
    steps.length > 0 && longText("p.what", isAtAStep ? phrase(steps[step], vessels[step]) : title(record)),
    detail && detail !== warnings[0]?.message && longText("p.detail", detail),
    violations.map((each) => violation({ ...each, message: plain(each.message), remedy: plain(each.remedy) }, steps.length !== 1)),
    warnings.slice(0, RESULTS).map((each) =>
      each.kind === "caveat" ? html("p.detail", each.message) : html("p.warning", `Step ${each.step + 1}: ${each.message}`),
    ),
    record.suspect.length > 0 &&
      html("p.warning", `Suspect: ${record.suspect.join(", ")} was later found to have drifted.`),
    record.vouched.slice(0, RESULTS).map(({ vessel, device, why }) =>
      html("p.detail", `${device} drifted, but only after ${vessel}. ${why}`)),
    approver && html("p.detail", `Approved by ${approver}`),
    lots && html("p.detail", `Lots: ${lots}`),
  ];
}

/** With a `station` there is room for pictures and whole plates. */
function results({ observations, steps }, most, station) {
  const [reads, single] = station ? plateReads(observations) : [[], observations];
  return html(
    ".results",
    reads.slice(-1).map(drawPlateRead),
    single.length > most && html("p.note", `The last ${most} of ${single.length} results:`),
    single.slice(-most).map((each) => result(each, steps[each.step], station)),
  );
}

function more(station, record, open) {
  const body = html(".particulars");
  const ontoggle = () => redraw(body, true, () => particulars(station, record));
  return [
    // The station's own check names the action that called for it.
    record.reasoning &&
      (record.client === "station" ? html("p.detail", `For ${record.reasoning}`) : longText("blockquote.reasoning", record.reasoning)),
    html("details", { open, ontoggle }, html("summary", `Details of ${record.id}`), body),
    OPEN.includes(record.status) && cancelling(station, record),
  ];
}

function cancelling(station, { id, client }) {
  const element = html("div");
  const mayCancel = station.role === "technician" || station.description.you.name === client;
  const cancel = () => station.call("action.cancel", { id, reason: "from the console" });
  const draw = (isCancelled) =>
    isCancelled
      ? html("p.warning", { role: "status" }, "Cancelling, as soon as it safely can. STOP halts it at once.")
      : mayCancel && button("Cancel", cancel);
  return live(element, () => redraw(element, station.state.cancelling.includes(id), draw));
}

function particulars(station, record) {
  const { run, rules, ended, labware, steps, doses, observations } = record;
  const facts = [
    run && `Run ${run}`,
    ended && `Ended ${moment(ended)}`,
    ...labware.map(({ labware: name, id, barcode }) => `${name} was ${barcode ?? id}`),
    `Rules ${rules.slice(0, 12)}`,
  ];
  return [
    exactSteps(record),
    doses.length > 0 && doseTable(doses),
    plateReads(observations)[0].slice(0, -1).map(drawPlateRead),
    observations.length > RESULTS && html(".results", observations.map((each) => result(each, steps[each.step], station))),
    html("p.note", facts.filter(Boolean).join(" · ")),
  ];
}

/** Every step with every field, since an approval is for exactly these. */
export const exactSteps = ({ steps, vessels }) =>
  html(
    "ol.steps",
    steps.map((step, index) => {
      const given = Object.fromEntries(Object.entries(step).filter(([key]) => key !== "do"));
      return html("li", phrase(step, vessels[index]), html("small", quantities(given)));
    }),
  );
