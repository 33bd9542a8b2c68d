// Whatever waits for a person, each with the form that answers it.

import { html } from "../dom.js";
import { field, form, numberInput, reasonInput, row, textInput } from "../forms.js";
import { phrase, recipe } from "../words.js";
import { unifiedDiff } from "./diff.js";
import { exactSteps } from "./record.js";

const [TECHNICIAN, OFFICER] = [["technician"], ["safety_officer"]];

/** A key for each card. It holds all that the card asks about, so a new question is a new card. */
export function needsAPerson({ state, records }) {
  return [
    ...state.all_by_hand.map((job) => ["byHand", job]),
    ...records.unknown.map((id) => records.get(id) && ["unknown", id, state.doubts[id]]),
    ...records.awaitingApproval.map(({ id, violations }) => ["approval", id, violations]),
    ...state.requests.map((asked) => ["request", asked]),
    ...Object.entries(state.suspended).map((entry) => ["suspended", ...entry]),
    state.file_changes.length && ["files", state.file_changes],
  ]
    .filter(Boolean)
    .map((key) => JSON.stringify(key));
}

export function attentionCard(station, key) {
  const [kind, ...subject] = JSON.parse(key);
  const [title, ...children] = CARDS[kind](station, ...subject);
  return html("section.panel.attention", { "aria-label": title }, html("h2", title), children);
}

const numbersIn = (inputs) =>
  Object.fromEntries(inputs.map(([name, input]) => [name, input.valueAsNumber]));

function byHand(station, { id, step, do: deed, instruction, vessel, add_ul: asked, results, asks_for: wanted, reagent: solid }) {
  const added = Object.entries(asked).map(([reagent, value]) => [
    reagent,
    numberInput({ value, min: 0, required: true }),
  ]);
  const found = results.map((name) => [name, numberInput({ required: true })]);
  const note = textInput({ maxlength: 4000 });
  // Never filled in beforehand: the ledger takes what was weighed, not what was asked for.
  const figure = wanted === "actual_mg" && numberInput({ min: 0, required: true });
  const confirm = (said) => async () => {
    const actual = added.length ? numbersIn(added) : null;
    const answer = { id, actual_ul: actual, results: numbersIn(found), note: note.value || null };
    await station.call("action.confirm", { ...answer, ...said, ...(figure && { actual_mg: figure.valueAsNumber }), step, instruction });
    asking.inert = true; // a second press must not confirm the next piece of work, unseen
  };
  const inputs = [
    row(
      added.map(([reagent, input]) => field(`${reagent} really added, µL`, input)),
      figure && field(`${solid} really added, mg`, figure),
      found.map(([name, input]) => field(name, input)),
    ),
    field("Note", note),
  ];
  const answers =
    wanted === "dissolved"
      ? { "It has all dissolved": confirm({ dissolved: true }), "Solid is left": confirm({ dissolved: false }) }
      : { "Confirm it is done": confirm({}) };
  const asking = form(station, [...TECHNICIAN, "loader"], inputs, answers);
  return [
    "Work by hand",
    html("p.what", instruction),
    deed === "manual" && html(
      "p.note",
      "The interlock has not read those words. ",
      added.length ? `It allowed only this: add ${recipe(asked)} to ${vessel}.` : "It expects no liquid to be added.",
    ),
    asking,
  ];
}

function unknown(station, id) {
  const [record, doubt] = [station.records.get(id), station.state.doubts[id]];
  const step = Math.min(doubt?.step ?? record.steps_done, record.steps.length - 1);
  const isWeighing = typeof doubt?.mass_mg === "number";
  const [most, unit, key] = isWeighing ? [doubt.mass_mg, "mg", "delivered_mg"] : [doubt?.volume_ul, "µL", "delivered_ul"];
  const [reason, delivered] = [reasonInput(), numberInput({ min: doubt?.least_ul ?? 0, max: most })];
  const settle = (answer) => async () => {
    await station.call("action.reconcile", { id, reason: reason.value, ...answer() });
  };
  const inPart = () => {
    if (!delivered.value) throw new Error("Say how much arrived.");
    return { [key]: delivered.valueAsNumber };
  };
  const inputs = row(
    field("How you know", reason),
    most > 0 && field(`If ${isWeighing ? "any" : "part"} arrived, ${unit}`, delivered),
  );
  return [
    "Unknown outcome",
    html("p.what", phrase(record.steps[step], record.vessels[step])),
    html("p.detail", `${id}: ${record.detail ?? ""}`),
    html("p", question(doubt)),
    form(station, TECHNICIAN, inputs, {
      ...(!isWeighing && { "It happened": settle(() => ({ outcome: "done" })) }),
      ...(!doubt?.least_ul && { "It did not": settle(() => ({ outcome: "not_done" })) }),
      ...(most > 0 && { [isWeighing ? "This much arrived" : "Part arrived"]: settle(inPart) }),
    }),
  ];
}

function question(doubt) {
  if (!doubt) return "No operation was under way, so either answer closes it as failed.";
  const { device, operation, vessel, volume_ul: ul } = doubt;
  if (typeof doubt.mass_mg === "number") return `The ${doubt.reagent} was never weighed. How much went into ${vessel}?`;
  if (doubt.least_ul) return `${device} was on long enough for ${doubt.least_ul} to ${ul} µL. How much arrived in ${vessel}?`;
  if (ul) return `Did up to ${ul} µL${device && ` from ${device}`} arrive in ${vessel}?`;
  return `Was the last operation carried out (${device || "by hand"}: ${operation})?`;
}

function approval(station, id, violations) {
  const [record, reason] = [station.records.get(id), reasonInput()];
  const answer = (method) => async () => {
    await station.call(method, { id, reason: reason.value });
  };
  return [
    "Approval",
    violations.map(({ rule, message }) => html("p.what", html("b.rule", rule), " ", message)),
    html("p.detail", `${id}, from ${record.client}`),
    exactSteps(record),
    record.reasoning && html("blockquote.reasoning", record.reasoning),
    form(station, OFFICER, field("Reason", reason), {
      Approve: answer("action.approve"),
      Deny: answer("action.deny"),
    }),
  ];
}

function request(station, { request: number, text, device, by }) {
  const dismiss = async () => {
    await station.call("technician.dismiss", { request: number });
  };
  return [
    "Request for the technician",
    html("p.detail", `From ${by}${device ? `, about ${device}` : ""}. The station has not checked these words.`),
    html("blockquote.reasoning", text),
    form(station, TECHNICIAN, [], { Dismiss: dismiss }),
  ];
}

function suspended(station, client, rule) {
  const reason = reasonInput();
  const reinstate = async () => {
    await station.call("client.reinstate", { client, reason: reason.value });
  };
  return [
    "Suspended coordinator",
    html("p.what", `${client} was suspended by `, html("b.rule", rule)),
    form(station, [...TECHNICIAN, ...OFFICER], field("Reason", reason), { Reinstate: reinstate }),
  ];
}

function files(station, changes) {
  const reason = reasonInput();
  const acknowledge = async () => {
    await station.call("files.acknowledge", { reason: reason.value });
  };
  return [
    "Changed on disk",
    changes.map(({ file, diff }) => [html("p.what", file), unifiedDiff(diff.split("\n").slice(2))]),
    form(station, OFFICER, field("Reason", reason), { Acknowledge: acknowledge }),
  ];
}

const CARDS = { byHand, unknown, approval, request, suspended, files };
