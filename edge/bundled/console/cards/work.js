// The cards for whoever is at the bench. Each is `[title, ...children]`.

import { html } from "../dom.js";
import { field, kept, keptReason, loaderForm, numberInput, requireBlank, row, technicianForm, textInput } from "../forms.js";
import { label, phrase, recipe, vesselName } from "../words.js";

const numbersIn = (inputs) =>
  Object.fromEntries(inputs.map(([name, input]) => [name, input.valueAsNumber]));

export function byHand(station, job) {
  const { id, step, instruction, vessel, add_ul: asked, results, asks_for: wanted } = job;
  const keep = (name, input) => kept(station, [id, step, instruction, name], input);
  const added = Object.entries(asked).map(([reagent, value]) => [
    reagent,
    keep(["added", reagent], numberInput({ value, min: 0, required: true })),
  ]);
  const found = results.map((name) => [name, keep(["found", name], numberInput({ required: true }))]);
  const note = keep("note", textInput({ maxlength: 4000 }));
  // Never filled in beforehand: the ledger takes what was weighed, not what was asked for.
  const figure = wanted === "actual_mg" && keep("mass", numberInput({ min: 0, required: true }));
  const confirm = (said) => async () => {
    const actual = added.length ? numbersIn(added) : null;
    const answer = { id, actual_ul: actual, results: numbersIn(found), note: note.value.trim() || null };
    await station.call("action.confirm", { ...answer, ...said, ...(figure && { actual_mg: figure.valueAsNumber }), step, instruction });
    asking.inert = true; // a second press must not confirm the next piece of work, unseen
  };
  const inputs = [
    row(
      added.map(([reagent, input]) => field(`${reagent} really added, µL`, input)),
      figure && field(`${job.reagent} really added, mg`, figure),
      found.map(([name, input]) => field(label(name), input)),
    ),
    field("Note", note),
  ];
  const answers =
    wanted === "dissolved"
      ? { "It has all dissolved": confirm({ dissolved: true }), "Solid is left": confirm({ dissolved: false }) }
      : { "Confirm it is done": confirm({}) };
  const asking = loaderForm(station, inputs, answers);
  return [
    "Work by hand",
    html("p.what", instruction),
    job.do === "manual" && html(
      "p.note",
      "The interlock has not read those words. ",
      added.length ? `It allowed only this: add ${recipe(asked)} to ${vessel}.` : "It expects no liquid to be added.",
    ),
    asking,
  ];
}

export function unknown(station, id) {
  const [record, doubt] = [station.records.get(id), station.state.doubts[id]];
  const step = Math.min(doubt?.step ?? record.steps_done, record.steps.length - 1);
  const isWeighing = typeof doubt?.mass_mg === "number";
  const [most, unit, key] = isWeighing ? [doubt.mass_mg, "mg", "delivered_mg"] : [doubt?.volume_ul, "µL", "delivered_ul"];
  const reason = keptReason(station, ["settle", id]);
  const delivered = kept(station, ["delivered", id], numberInput({ min: doubt?.least_ul ?? 0, max: most }));
  const inPart = isWeighing ? "This much arrived" : "Part arrived";
  const settle = async (answer) => {
    await station.call("action.reconcile", { id, reason: reason.value, ...answer });
  };
  const settleAs = (outcome) => () => {
    requireBlank([delivered], `Press “${inPart}”, or clear it.`);
    return settle({ outcome });
  };
  const settleInPart = () => {
    if (!delivered.value) throw new Error("Say how much arrived.");
    return settle({ [key]: delivered.valueAsNumber });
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
    technicianForm(station, inputs, {
      ...(!isWeighing && { "It happened": settleAs("done") }),
      ...(!doubt?.least_ul && { "It did not": settleAs("not_done") }),
      ...(most > 0 && { [inPart]: settleInPart }),
    }),
  ];
}

function question(doubt) {
  if (!doubt) return "No operation was under way, so either answer closes it as failed.";
  const { device, operation, volume_ul: ul } = doubt;
  const vessel = doubt.vessel && vesselName(doubt.vessel);
  if (typeof doubt.mass_mg === "number") return `The ${doubt.reagent} was never weighed. How much went into ${vessel}?`;
  if (doubt.least_ul) return `${device} was on long enough for ${doubt.least_ul} to ${ul} µL. How much arrived in ${vessel}?`;
  if (ul && doubt.vessel?.startsWith(`${device}:`)) return `Was up to ${ul} µL drawn into ${vessel}?`;
  if (ul) return `Did up to ${ul} µL${device && ` from ${device}`} arrive in ${vessel}?`;
  return `Was the last operation carried out (${device || "by hand"}: ${operation.replaceAll("_", " ")})?`;
}

export function request(station, { request: number, text, device, by }) {
  const dismiss = async () => {
    await station.call("technician.dismiss", { request: number });
  };
  return [
    "Request for the technician",
    html("p.detail", `From ${by}${device ? `, about ${device}` : ""}. The station has not checked these words.`),
    html("blockquote.reasoning", { tabindex: 0 }, text),
    technicianForm(station, [], { Dismiss: dismiss }),
  ];
}
