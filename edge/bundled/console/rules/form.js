// The form for one rule. It changes the draft's text, which is then checked and applied like any other.

import { html, redraw } from "../dom.js";
import { choice, field, form } from "../forms.js";
import { colourZone } from "../parts/colour-zone.js";
import { sentence } from "../words.js";
import { INPUTS } from "./inputs.js";
import { KINDS } from "./kinds.js";
import { COMMON_KEYS, inPlainWords, labelOf, unitOf } from "./wording.js";

/** What the station takes when one of these is left blank. */
const IF_BLANK = { margin_mm: "0", max_age_s: "3", expires_s: "3600" };

const isSame = (one, other) => JSON.stringify(one ?? null) === JSON.stringify(other ?? null);

/**
 * `values` are what it starts with, and `old` is the rule that it changes, if any. `notes` and the
 * keys that are `blanks` come from a review. `onInput` gets the values, and `save` those that changed.
 */
export function ruleForm(station, { values, old, notes = [], blanks = {} }, { onInput, save, close: cancel }) {
  const { kind } = values;
  const { title, about, keys, ways, needs = [] } = KINDS[kind];
  const specs = Object.entries({ name: COMMON_KEYS.name, ...keys, why: COMMON_KEYS.why }).filter(([, [input]]) => input);
  const required = ["name", ...needs];
  const inputs = Object.fromEntries(specs.map(([key, [input]]) => [key, INPUTS[input](values[key], required.includes(key), station)]));
  const holders = Object.fromEntries(Object.entries(inputs).map(([key, { element }]) => [key, html("fieldset.rule-key", element)]));
  for (const [key, words] of Object.entries(IF_BLANK)) holders[key]?.querySelector("input").setAttribute("placeholder", `${words}, if blank`);
  const way = ways && wayChoice(ways, values);
  const preview = html("div");

  const isOfAnotherWay = (key) => Boolean(ways) && Object.values(ways).flat().includes(key) && !ways[way.value]?.includes(key);

  function read() {
    const rule = { name: null, kind };
    for (const [key, input] of Object.entries(inputs)) rule[key] = isOfAnotherWay(key) ? null : input.read();
    return rule;
  }

  function update() {
    const rule = read();
    for (const [key, input] of Object.entries(inputs)) {
      holders[key].hidden = holders[key].disabled = isOfAnotherWay(key);
      input.title.textContent = [labelOf(kind, key), unitOf(rule, key, station.description)].filter(Boolean).join(", ");
    }
    redraw(preview, rule, () => kind === "colour_zone" && canBeDrawn(rule) && colourZone(rule));
  }

  async function send() {
    const [rule, asked] = [read(), Object.keys(blanks)];
    if (asked.length && asked.every((key) => rule[key] === null)) {
      throw new Error(`Give your own limit for ${asked.map((key) => `“${labelOf(kind, key)}”`).join(" or ")}.`);
    }
    const changed = Object.entries(rule).filter(([key, value]) => !isSame(value, old?.[key]));
    try {
      await save(Object.fromEntries(changed));
    } catch (error) {
      throw error.code ? new Error(explained(error, kind)) : error;
    }
  }

  const { name, trust_pumps_because: trust, why, ...limits } = holders;
  const children = [
    html("h3", old ? `${title}: ${old.name}` : `A new rule: ${title}`),
    [about, ...notes].map((words) => html("p.note", inPlainWords(words, kind))),
    html(".rule-keys", name, way && field("It is about", way), Object.values(limits), preview, trust, why),
  ];
  const element = form(station, ["safety_officer"], children, { "Put in the draft": send });
  element.querySelector(".buttons").append(html("button", { type: "button", onclick: cancel }, "Cancel"));
  element.addEventListener("input", () => {
    update();
    onInput(read());
  });
  update();
  return element;
}

function wayChoice(ways, values) {
  const control = choice(Object.keys(ways));
  const given = (way) => ways[way].filter((key) => values[key] != null).length;
  const [best] = Object.keys(ways).sort((one, other) => given(other) - given(one));
  control.value = given(best) ? best : "";
  return control;
}

function canBeDrawn({ lab, srgb, delta_e: band, srgb_box: box }) {
  const isWhole = (numbers) => numbers?.every((each) => each !== null);
  if (box) return isWhole(Object.values(box).flat());
  return isWhole(band) && (isWhole(lab) || Array.isArray(srgb) || /^#[\da-f]{6}$/i.test(srgb));
}

function explained({ message, data }, kind) {
  if (data?.mistakes) return "The file's text has a mistake. Mend that first, or discard the edits.";
  const problem = inPlainWords(message.replace(`${data?.field}: `, ""), kind);
  const key = data?.field?.match(/^keys\.(\w+)/)?.[1];
  return (key ? `${labelOf(kind, key)}: ${problem}` : sentence(problem)).replace(/(?<![.?])$/, ".");
}
