// Every kind of rule as a person would put it. A key is `[input, label, unit]`.
// `needs` lists the keys that may not be left blank. Of several `ways`, a rule takes the keys of one.

const VESSELS = ["vessels", "Vessels"];
const REAGENT = ["reagent", "Reagent or class"];
const CONTROLS = { devices: ["controlled", "Devices"], control: ["control", "Control"] };
const OUTCOME = { trust_pumps_because: ["text", "Trust the pumps without a check-weighing, because"] };
const byAmount = (stem, label, per = "", suffix = "") =>
  Object.fromEntries(
    [["ul", "volume", "µL"], ["mg", "mass", "mg"], ["mmol", "amount", "mmol"]].map(([key, measure, unit]) => [
      `${stem}_${key}${suffix}`,
      ["number", `${label}, by ${measure}`, unit + per],
    ]),
  );

/** Stand for the unit of the sensor or the control that the rule names. */
export const [OF_SENSOR, OF_CONTROL] = [Symbol("sensor"), Symbol("control")];

export const KINDS = {
  volume: {
    title: "Volume",
    about: "Limits what a vessel holds, however it came to hold it.",
    needs: ["vessels"],
    keys: {
      vessels: VESSELS,
      max_ul: ["number", "Fill to at most", "µL"],
      min_ul: ["number", "Leave at least", "µL"],
      max_step_ul: ["number", "Most in one step", "µL"],
    },
  },
  zone: {
    title: "Keep-out zone",
    about: "No part of the head may touch this box.",
    needs: ["box_mm"],
    keys: { box_mm: ["box", "Forbidden box", "mm"], margin_mm: ["number", "Margin on every side", "mm"] },
  },
  colour_zone: {
    title: "Forbidden colour",
    about: "Forbids a colour, whatever recipe would make it. A distance (ΔE) of about 2 can just be seen.",
    needs: ["vessels", "srgb", "lab", "delta_e", "srgb_box"],
    ways: { "A colour and those near it": ["srgb", "delta_e"], "The same, in Lab": ["lab", "delta_e"], "A box of colours": ["srgb_box"] },
    keys: {
      vessels: ["samples", "Vessels"],
      srgb: ["srgb", "Colour"],
      lab: ["lab", "Colour in Lab"],
      delta_e: ["span", "Forbidden distance", "ΔE"],
      srgb_box: ["colourBox", "Box of colours"],
      ...OUTCOME,
    },
  },
  ph_zone: {
    title: "Forbidden pH",
    about: "No addition may leave a vessel in this range. One that starts at 0 or ends at 14 is open on that side.",
    needs: ["vessels", "ph"],
    keys: { vessels: ["samples", "Vessels"], ph: ["span", "Forbidden pH"], ...OUTCOME },
  },
  incompatible: {
    title: "Keep apart",
    about: "No two of these may meet, even as residue. With no vessel chosen, that is anywhere.",
    needs: ["classes"],
    keys: { classes: ["classes", "Reagents or classes"], vessels: VESSELS, exceptions: [null, "Exceptions"] },
  },
  calibration: {
    title: "Calibration",
    about: "Says when a calibration runs out.",
    needs: ["devices"],
    keys: {
      devices: ["calibrated", "Devices"],
      max_age_h: ["number", "Holds for", "h"],
      max_uses: ["number", "Lasts for", "uses"],
      check_every_uses: ["number", "Check-weigh after", "doses"],
      check_every_h: ["number", "Check-weigh every", "h"],
      coordinator_may_calibrate: ["flag", "A coordinator may calibrate"],
    },
  },
  sensor: {
    title: "Sensor",
    about: "Work needs a fresh reading in range. A switch reads 1 or 0.",
    needs: ["sensor"],
    keys: {
      sensor: ["sensor", "Sensor"],
      min: ["number", "Lowest reading", OF_SENSOR],
      max: ["number", "Highest reading", OF_SENSOR],
      max_rate_per_s: ["number", "Fastest change in a second", OF_SENSOR],
      max_age_s: ["number", "Oldest reading", "s"],
      then: ["response", "When it is out of range"],
      devices: ["devices", "Only for the work of"],
      vessels: ["vessels", "Only for work on"],
      box_mm: ["box", "Only for travel into", "mm"],
    },
  },
  setpoint: {
    title: "Setpoint",
    about: "Limits what a control may be set to. Switching it off is always allowed.",
    needs: ["devices"],
    keys: {
      ...CONTROLS,
      min: ["number", "Lowest setting", OF_CONTROL],
      max: ["number", "Highest setting", OF_CONTROL],
      max_lease_s: ["number", "Longest time on", "s"],
      head_outside_mm: ["box", "Only while the head is outside", "mm"],
    },
  },
  temperature: {
    title: "Temperature",
    about: "Limits how hot a vessel gets, by what it holds. With no vessel chosen, that is every vessel.",
    keys: {
      vessels: VESSELS,
      max_celsius: ["number", "Hottest, whatever it holds", "°C"],
      below_boiling_celsius: ["number", "Margin below boiling", "°C"],
      below_flash_celsius: ["number", "Margin below the flash point", "°C"],
      capped_celsius: ["number", "Hottest when covered", "°C"],
      capped_below_boiling_celsius: ["number", "Margin when covered", "°C"],
      solids_celsius: ["number", "Hottest for solids", "°C"],
      trace_ul: ["number", "Ignore traces of up to", "µL"],
      ceilings_celsius: ["ceilings", "Hottest with any trace of", "°C"],
    },
  },
  approval: {
    title: "Approval",
    about: "Such an action waits for a safety officer's yes. With no threshold, every one does.",
    needs: ["devices", "steps"],
    ways: {
      "Adding a reagent": ["reagent", "vessels", "above_ul", "above_mg"],
      "Setting a control": ["devices", "control", "above"],
      "A kind of step": ["steps"],
    },
    keys: {
      reagent: REAGENT,
      vessels: VESSELS,
      above_ul: ["number", "Only above a volume of", "µL"],
      above_mg: ["number", "Only above a mass of", "mg"],
      ...CONTROLS,
      above: ["number", "Only above", OF_CONTROL],
      steps: ["steps", "Steps"],
      expires_s: ["number", "A yes lasts for", "s"],
    },
  },
  concentration: {
    title: "Concentration",
    about: "Limits a reagent's share of a vessel after every addition, so the diluent goes first.",
    needs: ["vessels", "reagent"],
    keys: {
      vessels: VESSELS,
      reagent: REAGENT,
      max_percent: ["number", "Most, by volume", "%"],
      max_mg_ml: ["number", "Most, by mass", "mg/mL"],
      max_molar: ["number", "Most, by amount", "mol/L"],
    },
  },
  order: {
    title: "Order of addition",
    about: "Says what must, or must not, be in a vessel before a reagent is added.",
    needs: ["vessels", "reagent"],
    keys: {
      vessels: VESSELS,
      reagent: REAGENT,
      after: ["reagent", "Only after"],
      not_after: ["reagent", "Never after"],
      ...byAmount("after", "Least that comes first"),
    },
  },
  addition_rate: {
    title: "Rate of addition",
    about: "Limits how fast a reagent goes into a vessel.",
    needs: ["vessels", "reagent"],
    keys: {
      vessels: VESSELS,
      reagent: REAGENT,
      holding: ["reagent", "Only onto"],
      ...byAmount("max", "Fastest", "/s", "_s"),
      ...byAmount("at_once", "Most at once"),
    },
  },
  budget: {
    title: "Budget",
    about: "Limits how much of a reagent is used, by everyone.",
    needs: ["reagent", "window_h"],
    keys: { reagent: REAGENT, window_h: ["number", "In any", "h"], ...byAmount("max", "Most") },
  },
  hold: {
    title: "Hold time",
    about: "Limits how long a vessel is held, in all, until it is emptied.",
    needs: ["vessels", "max_s"],
    keys: { vessels: VESSELS, max_s: ["number", "Longest hold", "s"] },
  },
  lockout: {
    title: "Lockout",
    about: "Repeated refusals suspend a coordinator until a person lets it back.",
    needs: ["refusals", "window_h"],
    keys: { refusals: ["number", "Suspend after", "refusals"], window_h: ["number", "Within", "h"] },
  },
};
