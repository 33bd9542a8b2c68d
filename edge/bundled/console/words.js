// Numbers and steps as people say them.

export const number = (value, digits = 2) => String(Number(value.toFixed(digits)));

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });

const DATE = new Intl.DateTimeFormat([], { day: "numeric", month: "short", year: "numeric" });

export const moment = (time) => `${DATE.format(new Date(time))}, ${clock(time)}`;

/** With its date, unless that is today's. */
export const when = (time) => (DATE.format(new Date(time)) === DATE.format() ? clock(time) : moment(time));

/** The first few, and how many more. */
export const listed = (names, most = 4) =>
  names.length > most ? `${names.slice(0, most - 1).join(", ")} and ${names.length - most + 1} more` : names.join(", ");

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

export function mass([low, high]) {
  const [scale, unit, digits] = high >= 2000 ? [1000, "g", 3] : [1, "mg", high >= 100 ? 1 : 2];
  return `${[...new Set([low, high].map((mg) => number(mg / scale, digits)))].join("–")} ${unit}`;
}

export const masses = (contentsMg = {}) =>
  Object.entries(contentsMg)
    .map(([name, span]) => `${mass(span)} ${name}`)
    .join(", ");

/** A dry solid has no volume to speak of. */
export const holding = ({ volume_ul: ul, contents_ul: liquids, contents_mg: solids }) =>
  [(!solids || Object.keys(liquids).length > 0) && volume(ul), masses(solids)].filter(Boolean).join(", ");

/** Nothing, unless it may be warmer than the room. */
export const warmth = ({ celsius: [, high] }, [, warmestRoom]) =>
  high > warmestRoom ? `up to ${number(high, 1)} °C` : "";

export const rgb = (channels) => `rgb(${channels.map(Number).join(" ")})`;

/** Only the ledger calls a pump's syringe `PUMP:syringe`. */
export function vesselName(vessel) {
  const [device, part] = vessel.split(":");
  if (!part) return vessel;
  const words = part.replace("tube-line", "line").replace(/^tube-(\w+-)?/, "tube at $1port ");
  return `${device}'s ${words.replaceAll("-", " ")}`;
}

// A field's name ends in its unit. The longer endings come first.
const UNITS = Object.entries({
  ul_s: "µL/s", mm_s: "mm/s", mg_ml: "mg/mL", ul: "µL", ml: "mL", mg: "mg", g: "g", mmol: "mmol", mm: "mm",
  nm: "nm", px: "px", s: "s", seconds: "s", h: "h", percent: "%", celsius: "°C", rpm: "rpm", rfu: "RFU",
  ppm: "ppm", mv: "mV", delta_e: "ΔE",
});
const NAMES = {
  celsius: "temperature", seconds: "time", rpm: "speed", rfu: "fluorescence", delta_e: "distance",
  ph: "pH", pka: "pKa", lab: "Lab", srgb: "sRGB", do: "step",
};

function nameAndUnit(key) {
  const [ending, unit] = UNITS.find(([each]) => `_${key}`.endsWith(`_${each}`)) ?? [];
  const stem = ending && ending !== key ? key.slice(0, -ending.length - 1) : key;
  return [Object.hasOwn(NAMES, stem) ? NAMES[stem] : stem.replaceAll("_", " "), unit];
}

/** For a form or a column: `yield_percent` is "yield, %". */
export const label = (key) => nameAndUnit(key).filter(Boolean).join(", ");

function inWords(value, unit) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return [Number(value.toPrecision(10)), unit].filter(Boolean).join(" ");
  if (Array.isArray(value)) return value.map((each) => inWords(each, unit)).join(", ");
  if (value === null || typeof value === "string") return value ?? "none";
  return `(${unit ? Object.entries(value).map(([name, each]) => `${inWords(each, unit)} ${name}`).join(" + ") : quantities(value)})`;
}

/** `yield_percent` and 63 are "yield 63 %". */
export function quantity(key, value) {
  const [name, unit] = nameAndUnit(key);
  return `${name} ${inWords(value, unit)}`;
}

export const quantities = (values) =>
  Object.entries(values)
    .map(([key, value]) => quantity(key, value))
    .join(", ");

const measured = ({ kind, reading }) => nameAndUnit(reading ?? kind)[0];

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
    return `Hold ${listed(step.vessels)} for ${step.seconds} s${settings.length ? ` at ${settings.join(" and ")}` : ""}`;
  },
  wait: (step) => `Wait ${step.seconds} s`,
  wait_temperature: (step) => `Wait until ${step.device} is at ${step.celsius} °C`,
  stir: (step) => (step.rpm ? `Stir with ${step.device} at ${step.rpm} rpm` : `Stop ${step.device}`),
  set: ({ device, control, value }) =>
    value === null ? `Return the ${nameAndUnit(control)[0]} of ${device} to its safe state` : `Set ${device}: ${quantity(control, value)}`,
  measure: (step, vessel) => {
    const of = step.vessels ? listed(step.vessels).replace(/([^\s/]+)\/\*/g, "all of $1") : (vessel ?? step.vessel);
    return `${step.kind === "image" ? "Take a picture" : `Measure ${measured(step)}`}${of ? ` of ${of}` : ""}`;
  },
  manual: (step) => `By hand${step.to ? `, at ${step.to}` : ""}: ${step.instruction}`,
  wash: (step) => `Wash ${step.device}`,
  home: (step) => `Home ${step.device ?? "all that needs it"}`,
  prime: (step) => `Prime ${step.device}${step.volume_ul == null ? "" : ` with ${step.volume_ul} µL`}`,
  lift: () => "Lift the head",
  reference_colours: (step) => `Make the reference colours, and measure them with ${step.device}`,
  dark_scan: (step) => `Take a dark scan with ${step.device}`,
  calibrate: (step) => `${step.check_only ? "Check" : "Calibrate"} ${step.device}`,
};

export function phrase(step, vessel) {
  if (Object.hasOwn(PHRASES, step.do)) return PHRASES[step.do](step, vessel);
  const { do: verb, device, ...rest } = step;
  return [sentence(verb.replaceAll("_", " ")), device, quantities(rest)].filter(Boolean).join(" ");
}

// These prepare for what an action is for, or tidy up after it.
const SUPPORTING = [
  "stir", "set", "set_temperature", "wait", "wait_temperature", "move", "hover", "wash", "pick_up_tip",
  "drop_tip", "aspirate", "cover", "uncover",
];
const IN_A_TITLE = 3;

/** What a whole action is for. */
export function title({ steps, vessels }) {
  const all = steps.map((step, index) => [step, vessels[index]]);
  const main = all.filter(([step]) => !SUPPORTING.includes(step.do) && step.volume_ul !== 0);
  const told = main.length ? main : all;
  if (told.length <= IN_A_TITLE) return told.map((each) => phrase(...each)).join(" · ");
  const verbs = told.map(([step]) => (step.do === "manual" ? "work by hand" : step.do.replaceAll("_", " ")));
  const tally = [...new Set(verbs)].map((verb) => {
    const times = verbs.filter((each) => each === verb).length;
    return times > 1 ? `${verb} × ${times}` : verb;
  });
  const subjects = [...new Set(told.map(([step, vessel]) => vessel ?? step.device))].filter(Boolean);
  return sentence([tally.join(", "), listed(subjects)].filter(Boolean).join(": "));
}
