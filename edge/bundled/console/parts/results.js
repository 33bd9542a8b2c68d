// What an action measured, what a person reported, and what went into each vessel.

import { html } from "../dom.js";
import { duration, number, phrase, quantities, quantity, recipe, rgb, sentence, vesselName } from "../words.js";
import { picture } from "./picture.js";
import { table } from "./table.js";

const NOT_FIGURES = ["step", "error_delta_e", "width_px", "height_px"];

export const swatch = (srgb) => html("i.swatch", { style: { background: rgb(srgb) } });

const range = (ends, digits) => [...new Set(ends.map((end) => number(end, digits)))].join("–");

/** The names of an observation's single numbers. */
export const numbersOf = (values) => Object.keys(values).filter((key) => !NOT_FIGURES.includes(key) && typeof values[key] === "number");

/** Its colour, or else those numbers. */
export function figures(values) {
  if (Array.isArray(values.lab)) return `Lab ${values.lab.map((value) => number(value, 1)).join(", ")}`;
  return numbersOf(values).map((key) => quantity(key, rounded(values[key]))).join(", ");
}

/** To four places and six figures, unless that would make nothing of a small number. */
const rounded = (value) => Number(Math.abs(value) < 0.1 ? value.toPrecision(3) : Number(value.toFixed(4)).toPrecision(6));

const SAYINGS = {
  manual: ({ added_ul: added = {}, results = {}, dissolved }) => [
    Object.keys(added).length > 0 && `${recipe(added)} added by hand`,
    quantities(results),
    dissolved && "all dissolved",
  ],
  weighing: ({ weighed_mg: mg, requested_mg: asked, reagent, within_tolerance: isWithin }) => [
    `${number(mg, 3)} mg ${reagent} weighed in`,
    !isWithin && `outside the tolerance on ${number(asked, 3)} mg`,
  ],
  hold: ({ duration_s: seconds, celsius_range: celsius }) => [
    `held for ${duration(seconds)}${celsius ? ` at ${range(celsius, 1)} °C` : ""}`,
  ],
  reading: ({ reading, value, unit, read_back: isReadBack }) => [
    `${reading.replaceAll("_", " ")} ${rounded(value)} ${unit}`.trim(),
    isReadBack && "a setting that was read back",
  ],
  calibration: ({ method, gain, offset_ul: offset }) => [
    `passed (${method})`,
    gain != null && figures({ gain, offset_ul: offset }),
  ],
  image: () => ["picture taken"],
};

function saying(observation, step) {
  const { kind, by, note } = observation;
  const said = (Object.hasOwn(SAYINGS, kind) ? SAYINGS[kind](observation) : [figures(observation)]).filter(Boolean);
  const words = said.join(", ") || (step && step.do !== "manual" ? `${phrase(step)}: done` : "done");
  return `${words}${by ? `, confirmed by ${by}` : ""}${note ? `: “${note}”` : ""}`;
}

/** With a `station`, it offers the observation's pictures. */
export function result(observation, step, station) {
  const { kind, qc, srgb, vessel, artifacts = [] } = observation;
  const failure = qc.status === "passed" ? observation.problem : qc.reasons.join("; ");
  const words = failure ? `${kind} failed: ${failure}` : saying(observation, step);
  return html(
    failure ? ".result.bad" : ".result",
    srgb && swatch(srgb),
    html("span", vessel ? `${vesselName(vessel)}: ${words}` : sentence(words)),
    station && artifacts.filter(({ media_type: type }) => type.startsWith("image/")).map((link) => picture(station, link)),
  );
}

/** Each reagent that has a lot on record, with its lots. */
export function lotsIn(doses) {
  const pairs = doses.flatMap(({ lots }) => Object.entries(lots)).filter(([, lot]) => lot);
  return [...new Set(pairs.map((pair) => pair.join(" ")))].join("; ");
}

function amounts(dose) {
  const [unit, asked, delivered] = dose.weighed_by || (!dose.requested_ul && dose.requested_mg)
    ? ["mg", dose.requested_mg, dose.delivered_mg]
    : ["µL", dose.requested_ul, dose.delivered_ul];
  return [asked, delivered].map((amount) => (amount === null ? "not known" : `${number(amount, 3)} ${unit}`));
}

export const doseTable = (doses) =>
  table(
    "Doses",
    ["Step", "Into", "What", "Asked", "Delivered", "By", "Lot"],
    doses.map((dose) => [
      dose.step + 1,
      vesselName(dose.vessel),
      Object.keys(dose.lots).join(" + "),
      ...amounts(dose),
      dose.device || "hand",
      Object.values(dose.lots).filter(Boolean).join("; "),
    ]),
  );
