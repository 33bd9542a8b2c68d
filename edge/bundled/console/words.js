// Numbers and steps as people say them.

export const number = (value, digits = 2) => String(Number(value.toFixed(digits)));

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** An interval stays an interval: the station does not know more. */
export function volume([low, high]) {
  const [scale, unit] = high >= 2000 ? [1000, "mL"] : [1, "µL"];
  return `${[...new Set([low, high].map((ul) => number(ul / scale, 1)))].join("–")} ${unit}`;
}

export const recipe = (volumesUl) =>
  Object.entries(volumesUl)
    .map(([reagent, ul]) => `${ul} µL ${reagent}`)
    .join(" + ");

/** From a step's tables named `STEM_ul`, `STEM_mg` and `STEM_mmol`. */
const amounts = (step, stem) =>
  Object.entries({ ul: "µL", mg: "mg", mmol: "mmol" })
    .flatMap(([key, unit]) => Object.entries(step[`${stem}_${key}`] ?? {}).map(([name, n]) => `${n} ${unit} ${name}`))
    .join(" + ");

function dose({ volume_ul: ul, mass_mg: mg, amount_mmol: mmol }) {
  if (typeof mg === "number") return `${mg} mg`;
  return typeof mmol === "number" ? `${mmol} mmol` : `${ul} µL`;
}

export const masses = (contentsMg = {}) =>
  Object.entries(contentsMg)
    .map(([name, span]) => `${[...new Set(span.map((mg) => number(mg, 2)))].join("–")} mg ${name}`)
    .join(", ");

/** A dry solid has no volume to speak of. */
export const holding = ({ volume_ul: ul, contents_ul: liquids, contents_mg: solids }) =>
  [(!solids || Object.keys(liquids).length > 0) && volume(ul), masses(solids)].filter(Boolean).join(", ");

/** Nothing, unless it may be warmer than the room. */
export const warmth = ({ celsius: [, high] }, [, warmestRoom]) =>
  high > warmestRoom ? `up to ${number(high, 1)} °C` : "";

export const rgb = (channels) => `rgb(${channels.map(Number).join(" ")})`;

const PHRASES = {
  dispense: (step) => `Dispense ${dose(step)} ${step.reagent} into ${step.to}`,
  mix: (step, vessel) => `Mix ${amounts(step, "recipe")} in ${vessel ?? step.to ?? "a clean well"}`,
  transfer: (step) => `Transfer ${step.volume_ul} µL from ${step.from} to ${step.to}`,
  pipette_mix: (step) => `Mix ${step.vessel} by pipette, ${step.times ?? 3} × ${step.volume_ul} µL`,
  pick_up_tip: (step) => `Fit ${step.device} with ${step.at ? `the tip at ${step.at}` : "a tip"}`,
  aspirate: (step) => `Draw ${step.volume_ul} µL from ${step.from} into ${step.device}`,
  expel: (step) => `Expel ${step.volume_ul} µL from ${step.device} into ${step.to}`,
  drop_tip: (step) => `Drop the tip of ${step.device}`,
  move_labware: (step) => `Move ${step.labware} to site ${step.to}${step.by_hand ? ", by hand" : ""}`,
  cover: (step) => `Cover ${step.vessel}`,
  uncover: (step) => `Uncover ${step.vessel}`,
  move: (step) => `Move to (${step.x_mm}, ${step.y_mm}, ${step.z_mm}) mm`,
  jog: (step) => `Jog by (${step.dx_mm ?? 0}, ${step.dy_mm ?? 0}, ${step.dz_mm ?? 0}) mm`,
  hover: (step) => `Hover over ${step.vessel}`,
  set_temperature: (step) => `Set ${step.device} to ${step.celsius} °C`,
  hold: (step) => {
    const settings = [step.celsius != null && `${step.celsius} °C`, step.rpm && `${step.rpm} rpm`].filter(Boolean);
    return `Hold ${step.vessels.join(", ")} for ${step.seconds} s${settings.length ? ` at ${settings.join(" and ")}` : ""}`;
  },
  wait: (step) => `Wait ${step.seconds} s`,
  measure: (step, vessel) => {
    const of = step.vessels?.length > 3 ? `${step.vessels.length} wells` : step.vessels?.join(", ");
    return `Measure ${step.reading ?? step.kind}${of || vessel ? ` of ${of || vessel}` : ""}`;
  },
  manual: (step) => `By hand: ${step.instruction}`,
  calibrate: (step) => `${step.check_only ? "Check" : "Calibrate"} ${step.device}`,
};

export function phrase(step, vessel) {
  if (Object.hasOwn(PHRASES, step.do)) return PHRASES[step.do](step, vessel);
  const { do: verb, device, ...rest } = step;
  return [sentence(verb.replaceAll("_", " ")), device, fields(rest)].filter(Boolean).join(" ");
}

export const fields = (values) =>
  Object.entries(values)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}`)
    .join(", ");
