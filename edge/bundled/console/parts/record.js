// An action's record, as the feed shows it.

import { html, keyedList, redraw } from "../dom.js";
import { button } from "../forms.js";
import { clock, fields, number, phrase, rgb } from "../words.js";
import { violation } from "./violation.js";

const OPEN = ["waiting", "queued", "running"];
const MAX_RESULTS = 12;

/** A list that `show(records)` keeps up to date. A brief one has no details. */
export function feed(station, { isBrief = false } = {}) {
  const element = html("ol.feed");
  const rows = keyedList(element, () => html("li.record"));
  const drawn = new WeakMap();

  function show(records) {
    rows(records.map(({ id }) => id)).forEach((row, index) => {
      const record = records[index];
      if (drawn.get(row) === record) return;
      drawn.set(row, record);
      Object.assign(row.dataset, { status: record.status, id: record.id });
      const isOpen = row.querySelector("details")?.open;
      redraw(row, record, () => [summary(record), !isBrief && more(station, record, isOpen)]);
    });
  }
  return { element, show };
}

function summary(record) {
  const { steps, vessels, status, violations } = record;
  const shown = violations[0]?.step ?? (status === "done" ? 0 : record.steps_done);
  const step = Math.min(shown, steps.length - 1);
  const place = status === "done" ? `${steps.length} steps` : `step ${step + 1} of ${steps.length}`;
  return [
    html(
      ".byline",
      html("span.tag", status),
      html("span.who", record.client, steps.length > 1 && ` · ${place}`),
      html("time", { title: record.submitted }, clock(record.submitted)),
    ),
    steps.length > 0 && html("p.what", phrase(steps[step], vessels[step])),
    record.detail && html("p.detail", record.detail),
    violations.map((each) => violation(each, steps.length !== 1)),
    record.suspect.length > 0 &&
      html("p.warning", `Suspect: ${record.suspect.join(", ")} was later found to have drifted.`),
    html(".results", record.observations.slice(-MAX_RESULTS).map(result)),
  ];
}

function more(station, record, open) {
  const mayCancel = station.role === "technician" || station.description.you.name === record.client;
  const body = html("div");
  const ontoggle = () => redraw(body, true, () => particulars(record));
  const cancel = () => station.call("action.cancel", { id: record.id, reason: "from the console" });
  return [
    record.reasoning && html("blockquote.reasoning", record.reasoning),
    html("details", { open, ontoggle }, html("summary", record.id), body),
    mayCancel && OPEN.includes(record.status) && button("Cancel", cancel),
  ];
}

function particulars(record) {
  const { run, approved_by: approver, rules } = record;
  const facts = [run && `Run ${run}`, approver && `Approved by ${approver}`, `Rules ${rules.slice(0, 12)}`];
  return [exactSteps(record), html("p.note", facts.filter(Boolean).join(" · "))];
}

/** Every step with every field, since an approval is for exactly these. */
export const exactSteps = ({ steps, vessels }) =>
  html(
    "ol.steps",
    steps.map((step, index) => html("li", phrase(step, vessels[index]), html("code", fields(step)))),
  );

export function result(observation) {
  const { kind, qc, lab, srgb, vessel } = observation;
  const failure = qc.status === "passed" ? observation.problem : qc.reasons.join("; ");
  if (failure) return html("span.result.bad", `${kind} failed: ${failure}`);
  const figures = lab
    ? `Lab ${lab.map((value) => number(value, 1)).join(", ")}`
    : kind === "reading"
      ? `${observation.reading} ${number(observation.value, 4)} ${observation.unit}`.trim()
      : Object.entries(observation)
          .filter(([key, value]) => key !== "step" && typeof value === "number")
          .map(([key, value]) => `${key} ${number(value, 4)}`)
          .join(", ");
  return html(
    "span.result",
    srgb && html("i.swatch", { style: { background: rgb(srgb) } }),
    [vessel, figures || (observation.passed ? "passed" : kind)].filter(Boolean).join(": "),
  );
}
