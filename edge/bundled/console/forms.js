// Fields, and forms that say what came of them.

import { ignoreLoss } from "./connection.js";
import { fill, html, live, redraw } from "./dom.js";
import { violation } from "./parts/violation.js";
import { plain, plainError } from "./plain.js";
import { sentence } from "./words.js";

// A shift. A reason that is any older was for something else.
const FIELD_KEPT_MS = 12 * 3_600_000;

export const field = (label, control) => html("label.field", html("span", label), control);

export const textInput = (attributes) => html("input", { autocomplete: "off", ...attributes });

export const numberInput = (attributes) =>
  html("input", { type: "number", step: "any", ...attributes });

export const checkbox = (attributes) => html("input", { type: "checkbox", ...attributes });

export function reasonInput(value) {
  const oninput = () => input.setCustomValidity(/^\s+$/.test(input.value) ? "Say it in words." : "");
  const input = textInput({ required: true, maxlength: 4000, value, oninput });
  return input;
}

/** What is typed in the control is its author's draft about `subject`, until its form has sent it. */
export function kept({ drafts }, subject, control) {
  control.value = drafts.get(subject) ?? control.value;
  control.dispatchEvent(new Event("input"));
  control.addEventListener("input", () => drafts.set(subject, control.value, FIELD_KEPT_MS));
  control.addEventListener("sent", () => {
    control.value = control.defaultValue;
    drafts.drop(subject);
  });
  return control;
}

export const keptReason = (station, subject, value) => kept(station, subject, reasonInput(value));

/** Each option is a name, or `[value, words]`. */
export const select = (options, attributes = {}) =>
  html(
    "select",
    attributes,
    options.map((each) => [each].flat()).map(([value, words = value]) => html("option", { value }, words)),
  );

/** For where no answer is safe to assume. */
export const choice = (options) => select([["", "Choose…"], ...options], { required: true });

export const row = (...children) => html(".row", children);

/** For an answer that would take no notice of these inputs. */
export function requireBlank(inputs, remedy) {
  const typed = inputs.find((input) => input.value);
  if (typed) throw new Error(`You typed ${typed.value}, which that answer would ignore. ${remedy}`);
}

/** The station said no. It carries the result: a record, or the state after a reset. */
export class Declined extends Error {
  constructor({ status, detail, violations }) {
    super(detail ?? (status ? `It was ${status}.` : "The station is still stopped."));
    this.violations = violations;
  }
}

/** A form's last word, which goes for good as soon as `holds()` is false. */
export const whileTrue = (holds, words, tone = "good") => ({ holds, words, tone });

/** The same, for words that are true until what `facts()` gives has changed. */
export function whileSame(facts, words) {
  let then;
  return whileTrue(() => (then ??= JSON.stringify([facts()])) === JSON.stringify([facts()]), words);
}

export const drawViolations = (violations = []) =>
  violations.map((each) => violation({ ...each, message: plain(each.message), remedy: plain(each.remedy) }));

/**
 * `buttons` maps each label to `async (say) => message`. The first is the main one. While one is
 * at work the form is disabled, so nothing is sent twice. `say(words, cancel)` tells how it goes.
 * A message in the present tense must come from `whileTrue` or `whileSame`.
 */
export function form(station, roles, children, buttons) {
  const isAllowed = roles.includes(station.role);
  let holds = null;
  const outcome = live(html(".outcome", { role: "status" }), () => holds?.() === false && say(""));
  const cancelling = html(".row");
  const say = (tone, ...words) => {
    holds = null;
    outcome.className = `outcome ${tone}`;
    fill(outcome, words);
  };
  const sayHowItGoes = (words, cancel) => {
    if (outcome.textContent !== words) say("pending", words);
    redraw(cancelling, Boolean(cancel), () => cancel && button("Cancel", cancel));
  };

  async function attempt(work) {
    try {
      const said = await work(sayHowItGoes);
      for (const control of controls.elements) control.dispatchEvent(new Event("sent"));
      return said?.holds ? said : { tone: "good", words: said };
    } catch (error) {
      return { tone: "bad", words: [html("p", inWords(error)), drawViolations(error.violations)] };
    }
  }

  async function press(work) {
    const focused = document.activeElement;
    controls.disabled = true;
    sayHowItGoes("Working…");
    const result = await attempt(work);
    // Or the page would show, beside the result, how things stood before it.
    await station.refresh().catch(ignoreLoss).catch(reportError);
    sayHowItGoes("");
    say(result.tone, result.words);
    holds = result.holds;
    controls.disabled = false;
    if ([document.body, focused].includes(document.activeElement)) focused.focus({ preventScroll: true });
    outcome.scrollIntoView({ block: "nearest" });
    outcome.dispatchEvent(new Event("refresh"));
  }

  const drawButton = ([label, work], index) => {
    // The second half of a double click may land on the next question, which nobody has read.
    const onclick = ({ detail: clicks }) => clicks < 2 && element.reportValidity() && press(work);
    return html(index ? "button" : "button.primary", { type: "button", onclick }, label);
  };
  const buttonRow = html(".row.buttons", Object.entries(buttons).map(drawButton));
  const controls = html("fieldset", { disabled: !isAllowed }, children, buttonRow);
  const who = roles.join(" or a ").replace("_", " ");
  const element = html(
    "form",
    {
      // Enter sends nothing: a form may have several answers, and none is safe to assume.
      onsubmit: (event) => event.preventDefault(),
      // A key that is held down presses a button once.
      onkeydown: (event) => event.repeat && event.target.matches("button") && event.key !== "Tab" && event.preventDefault(),
      // What was said of the last entry is not about this one.
      oninput: () => say(""),
    },
    controls,
    !isAllowed && html("p.note", `Only a ${who} can do this.`),
    outcome,
    cancelling,
  );
  return Object.assign(element, { press });
}

/** The station's errors are phrases, and one that starts with a name keeps that name's case. */
function inWords(error) {
  if (!error.code) return error.message;
  const words = plainError(error).replace(/\.?$/, ".");
  return /^(the|a|an|there|this|only|no) /.test(words) ? sentence(words) : words;
}

/** A lone button, with any error beside it. */
export function button(label, work) {
  const problem = html("span.warning", { role: "status" });
  const onclick = () => {
    fill(problem);
    work().catch((error) => fill(problem, inWords(error)));
  };
  return html("span.row", html("button", { type: "button", onclick }, label), problem);
}

export const technicianForm = (station, children, buttons) =>
  form(station, ["technician"], children, buttons);

export const loaderForm = (station, children, buttons) =>
  form(station, ["technician", "loader"], children, buttons);
