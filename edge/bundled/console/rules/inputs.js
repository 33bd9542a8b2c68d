// The inputs of a rule's form. Each is `{element, read, title}`, and reads null while it is blank.
// None starts with a limit in it, unless the rule has one already.

import { channels, hex, labToSrgb, srgbToLab } from "../colour.js";
import { html } from "../dom.js";
import { checkbox, field, numberInput, row, select, textInput } from "../forms.js";
import { RESPONSES, controlName, patternName, sensorName, spaced } from "./wording.js";

const HEX = "#[0-9A-Fa-f]{6}";

const numberIn = (input) => (input.value === "" ? null : input.valueAsNumber);

function single(control, read) {
  const element = field("", control);
  return { element, read, title: element.firstChild };
}

function group(children, read) {
  const title = html("legend");
  return { element: html("fieldset.group", title, children), read, title };
}

/** All of the numbers, or none. */
function numbers(labels, values, required) {
  const inputs = labels.map((_, index) => numberInput({ value: values?.[index] }));
  function read() {
    const isBegun = inputs.some((input) => input.value !== "");
    for (const input of inputs) input.required = required || isBegun;
    return isBegun ? inputs.map(numberIn) : null;
  }
  return { inputs, fields: inputs.map((input, index) => field(labels[index], input)), read };
}

function ranges(axes, box, required) {
  const labels = Object.values(axes).flatMap((words) => [`${words} from`, `${words} to`]);
  const { inputs, fields, read } = numbers(labels, box && Object.keys(axes).flatMap((axis) => box[axis]), required);
  const asBox = (ends) => ends && Object.fromEntries(Object.keys(axes).map((axis, n) => [axis, ends.slice(2 * n, 2 * n + 2)]));
  return { inputs, grid: html(".ranges", fields), read: () => asBox(read()) };
}

/** The browser's own colour chooser. It fills `inputs` with what `convert` makes of the colour, and follows them. */
function picker(label, inputs, convert, convertBack) {
  const oninput = () => convert(input.value).forEach((value, index) => (inputs[index].value = value));
  const input = html("input", { type: "color", oninput });
  const follow = () => {
    if (inputs.every((each) => each.value !== "" && each.validity.valid)) input.value = convertBack(inputs.map((each) => each.value));
  };
  for (const each of inputs) each.addEventListener("input", follow);
  follow();
  return field(label, input);
}

const oneOf = (names, say = String, blank = "Not set") => (value, required, station) => {
  const options = [...new Set([...names(station), value].filter(Boolean))].map((name) => [name, say(name)]);
  const control = select([["", required ? "Choose…" : blank], ...options], { required });
  control.value = value ?? "";
  return single(control, () => control.value || null);
};

/** `more` labels a box for names that are too many to list. */
const someOf = (names, { say = patternName, more, isAlwaysAList } = {}) => (value, required, station) => {
  const chosen = [value ?? []].flat();
  const boxes = [...new Set([...names(station), ...chosen])].map((name) => checkbox({ value: name, checked: chosen.includes(name) }));
  const others = textInput();
  function read() {
    const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
    const all = [...new Set([...chosen.filter((name) => ticked.includes(name)), ...ticked, ...others.value.split(/[\s,]+/)])].filter(Boolean);
    boxes[0]?.setCustomValidity(required && !all.length ? "Choose at least one." : "");
    if (all.join() === chosen.join()) return value ?? null;
    return all.length > 1 || (all.length && isAlwaysAList) ? all : (all[0] ?? null);
  }
  const choices = html(".choices", boxes.map((box) => html("label.check", box, say(box.value))));
  return group([boxes.length ? choices : html("p.note", "This station has none."), more && field(more, others)], read);
};

const vesselsWhere = (isWanted) =>
  someOf(
    ({ description }) =>
      Object.entries(description.vessels)
        .filter(([, vessel]) => isWanted(vessel))
        .map(([name, { labware }]) => (labware ? `${labware}/*` : name)),
    { more: "Others, by name or pattern" },
  );

const devicesWhere = (isWanted) =>
  someOf((station) => Object.entries(station.description.devices).filter((each) => isWanted(...each, station)).map(([name]) => name));

function reagentsAndClasses({ description: { reagents, classes } }) {
  const inUse = Object.values(reagents).flatMap((reagent) => reagent.classes ?? []);
  return [...Object.keys(reagents), ...inUse, ...classes];
}

/** Each is `(value, required, station) => input`. */
export const INPUTS = {
  text(value, required) {
    const input = textInput({ value, required });
    return single(input, () => input.value.trim() || null);
  },
  number(value, required) {
    const input = numberInput({ value, required });
    return single(input, () => numberIn(input));
  },
  flag(value) {
    const [input, title] = [checkbox({ checked: value }), html("span")];
    return { element: html("label.check", input, title), read: () => input.checked || (value === false ? false : null), title };
  },
  span(value, required) {
    const { fields, read } = numbers(["From", "To"], value, required);
    return group(row(fields), read);
  },
  box(value, required) {
    const { grid, read } = ranges({ x: "x (rightwards)", y: "y (backwards)", z: "z (upwards)" }, value, required);
    return group(grid, read);
  },
  srgb(value, required) {
    const given = value && hex(channels(value));
    const input = textInput({ value: given, required, pattern: HEX, placeholder: "#rrggbb" });
    const pick = picker("Pick", [input], (colour) => [colour], ([colour]) => colour);
    return group(row(pick, field("Or type its code", input)), () => (input.value === given ? value : input.value || null));
  },
  lab(value, required) {
    const { inputs, fields, read } = numbers(["Lightness L", "Green to red a", "Blue to yellow b"], value, required);
    const toLab = (colour) => srgbToLab(channels(colour)).map((each) => each.toFixed(1));
    return group(row(picker("Pick", inputs, toLab, (lab) => hex(labToSrgb(lab.map(Number)))), fields), read);
  },
  colourBox(value, required) {
    const { inputs, grid, read } = ranges({ r: "Red", g: "Green", b: "Blue" }, value, required);
    for (const input of inputs) Object.assign(input, { min: 0, max: 255, step: 1 });
    const pickers = ["Pick the darkest", "Pick the lightest"].map((label, end) =>
      picker(label, inputs.filter((_, index) => index % 2 === end), channels, (srgb) => hex(srgb.map(Number))),
    );
    return group([row(pickers), grid], read);
  },
  ceilings(value, _, station) {
    const names = [...new Set([...Object.keys(value ?? {}), ...reagentsAndClasses(station)])];
    const inputs = names.map((name) => numberInput({ value: value?.[name] }));
    const given = () => names.map((name, index) => [name, numberIn(inputs[index])]).filter(([, celsius]) => celsius !== null);
    const fields = row(inputs.map((input, index) => field(names[index], input)));
    const list = html("details", { open: Boolean(value) }, html("summary", "Each reagent and class"), fields);
    return group(list, () => (given().length ? Object.fromEntries(given()) : null));
  },
  vessels: vesselsWhere(() => true),
  samples: vesselsWhere(({ role }) => role === "sample"),
  devices: devicesWhere(() => true),
  controlled: devicesWhere((_, { controls }) => Object.keys(controls).length > 0),
  calibrated: devicesWhere((name, _, { state }) => Object.hasOwn(state.calibration, name)),
  classes: someOf(reagentsAndClasses, { isAlwaysAList: true }),
  steps: someOf(({ description }) => Object.keys(description.steps), { say: spaced, isAlwaysAList: true }),
  reagent: oneOf(reagentsAndClasses),
  sensor: oneOf(({ state }) => Object.keys(state.sensors), sensorName),
  control: oneOf(({ description }) => Object.values(description.devices).flatMap(({ controls }) => Object.keys(controls)), controlName),
  response: oneOf(() => Object.keys(RESPONSES), (then) => RESPONSES[then], "Not set, which holds back new work"),
};
