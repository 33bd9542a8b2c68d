// Rules, and what the station says about them, without the names of their keys.

import { channels, hex } from "../colour.js";
import { html } from "../dom.js";
import { colourZone } from "../parts/colour-zone.js";
import { plain } from "../plain.js";
import { label, quantities } from "../words.js";
import { KINDS, OF_CONTROL, OF_SENSOR } from "./kinds.js";

export const COMMON_KEYS = { name: ["text", "Name"], why: ["text", "Note"] };
export const RESPONSES = { refuse: "Hold back new work", stop: "Stop the station" };
const UNITS = { celsius: "°C", degC: "°C" };

/** A kind or a key that this page does not know is still shown. */
export const kindOf = (kind) => (Object.hasOwn(KINDS, kind) ? KINDS[kind] : { title: label(kind), keys: {} });

const specOf = (kind, key) => new Map(Object.entries({ ...COMMON_KEYS, ...kindOf(kind).keys })).get(key);

export const labelOf = (kind, key) => specOf(kind, key)?.[1] ?? label(key);

export const spaced = (name) => name.replaceAll("_", " ");

export const controlName = (control) => label(control).split(",")[0];

export const sensorName = (sensor) => spaced(sensor).replace(".", ": ");

export const patternName = (pattern) => (pattern === "*" ? "all" : pattern.replace(/^([\w-]+)\/\*$/, "all of $1"));

function isMatch(patterns, name) {
  return [patterns ?? []].flat().some((each) => new RegExp(`^${each.replace(/[^\w*?-]/g, ".").replaceAll("?", ".").replaceAll("*", ".*")}$`).test(name));
}

/** The names and units of the controls that the rule's devices have. */
export const controlsOf = (rule, { devices }) =>
  new Map(
    Object.entries(devices)
      .filter(([name]) => isMatch(rule.devices, name))
      .flatMap(([, { controls }]) => Object.entries(controls).map(([control, { unit }]) => [control, unit])),
  );

export function unitOf(rule, key, description) {
  let unit = specOf(rule.kind, key)?.[2];
  if (unit === OF_SENSOR) {
    const [device, reading] = rule.sensor?.split(".") ?? [];
    unit = description.devices[device]?.readings[reading];
  } else if (unit === OF_CONTROL) {
    const controls = controlsOf(rule, description);
    unit = controls.size === 1 ? [...controls.values()][0] : controls.get(rule.control);
  }
  return UNITS[unit] ?? unit ?? "";
}

const span = (ends) => ends.join(" to ");
const spans = (box) => Object.entries(box).map(([axis, ends]) => `${axis} ${span(ends)}`).join(", ");
const SAYINGS = {
  box: spans,
  colourBox: spans,
  span,
  lab: (lab) => lab.join(", "),
  srgb: (srgb) => hex(channels(srgb)),
  text: String,
  flag: (isOn) => (isOn ? "yes" : "no"),
  response: (then) => RESPONSES[then].toLowerCase(),
  control: controlName,
  sensor: sensorName,
  steps: (steps) => steps.map(spaced).join(", "),
  ceilings: (table) => Object.entries(table).map((pair) => pair.join(" ")).join(", "),
};

function asList(value) {
  return [value].flat().map((each) => (typeof each === "object" ? `(${quantities(each)})` : patternName(String(each)))).join(", ");
}

export function valueOf(rule, key, description) {
  if (rule[key] == null) return "not set";
  const say = SAYINGS[specOf(rule.kind, key)?.[0]] ?? asList;
  return `${say(rule[key]) || "none"} ${unitOf(rule, key, description)}`.trim();
}

/** What a rule says, as a list of its limits. */
export function drawTerms(rule, description) {
  const keys = Object.keys(rule).filter((key) => !["name", "kind"].includes(key) && rule[key] !== false && rule[key].length !== 0);
  return [
    html("dl.rule-terms", keys.map((key) => [html("dt", labelOf(rule.kind, key)), html("dd", valueOf(rule, key, description))])),
    rule.kind === "colour_zone" && colourZone(rule),
  ];
}

// A name in quotes is the station's, or is how something is to be spelt in the file.
const KEY_OR_QUOTED = /\B'[^']*'\B|`why`|`cooling_s` in \[heat\]|(?<='s )(?:celsius|rpm)\b|then = "stop"|\b(?:[a-z]+(?:_[a-z]+)+|min|max)\b/g;

/** Puts labels in place of keys. With no `kind`, a key is taken to be of the first kind that has it. */
export function inPlainWords(text, kind) {
  return plain(
    text.replace(KEY_OR_QUOTED, (word, at) => {
      if (word.startsWith("'")) return word;
      if (word.startsWith("then =")) return `“${RESPONSES.stop}”`;
      if (word.endsWith("[heat]")) return "their cooling time, and give it in the station's file";
      if (text.endsWith("'s ", at)) return controlName(word);
      const key = word.replaceAll("`", "");
      const owner = kind ?? (key.includes("_") && Object.keys(KINDS).find((each) => specOf(each, key)));
      if (owner && specOf(owner, key)) return `“${labelOf(owner, key)}”`;
      return /[.`]/.test(text.charAt(at - 1)) ? spaced(word) : word; // a reading, or a kind of step
    }),
  );
}
