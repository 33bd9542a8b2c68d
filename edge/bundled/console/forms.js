// Fields, and forms that say what came of them.

import { fill, html } from "./dom.js";
import { violation } from "./parts/violation.js";

export const field = (label, control) => html("label.field", html("span", label), control);

export const textInput = (attributes) => html("input", { autocomplete: "off", ...attributes });

export const numberInput = (attributes) =>
  html("input", { type: "number", step: "any", ...attributes });

export function reasonInput(value) {
  const oninput = () => input.setCustomValidity(/^\s+$/.test(input.value) ? "Say it in words." : "");
  const input = textInput({ required: true, maxlength: 4000, value, oninput });
  return input;
}

/** What is typed in the control is its author's draft about `subject`, until its form has sent it. */
export function kept({ drafts }, subject, control) {
  control.value = drafts.get(subject) ?? control.value;
  control.dispatchEvent(new Event("input"));
  control.addEventListener("input", () => drafts.set(subject, control.value));
  control.addEventListener("sent", () => {
    control.value = control.defaultValue;
    drafts.drop(subject);
  });
  return control;
}

export const select = (names) => html("select", names.map((name) => html("option", name)));

export const row = (...children) => html(".row", children);

/** The station said no. It carries the result: a record, or the state after a reset. */
export class Declined extends Error {
  constructor({ status, detail, violations }) {
    super(detail ?? (status ? `It was ${status}.` : "The station is still stopped."));
    this.violations = violations;
  }
}

/**
 * `buttons` maps each label to `async (say) => message`. The first is the main one. While one is
 * at work the form is disabled, so nothing is sent twice.
 */
export function form(station, roles, children, buttons) {
  const isAllowed = roles.includes(station.role);
  const outcome = html(".outcome", { role: "status" });
  const say = (tone, ...words) => {
    outcome.className = `outcome ${tone}`;
    fill(outcome, words);
  };

  async function press(work) {
    controls.disabled = true;
    say("pending", "Working…");
    try {
      say("good", await work((words) => say("pending", words)));
      for (const control of controls.elements) control.dispatchEvent(new Event("sent"));
    } catch (error) {
      say("bad", html("p", error.message), error.violations?.map((each) => violation(each)));
    }
    controls.disabled = false;
    outcome.scrollIntoView({ block: "nearest" });
  }

  const drawButton = ([label, work], index) => {
    // The second half of a double click may land on the next question, which nobody has read.
    const onclick = ({ detail: clicks }) => clicks < 2 && element.reportValidity() && press(work);
    return html(index ? "button" : "button.primary", { type: "button", onclick }, label);
  };
  const buttonRow = html(".row.buttons", Object.entries(buttons).map(drawButton));
  const controls = html("fieldset", { disabled: !isAllowed }, children, buttonRow);
  const who = roles.join(" or a ").replace("_", " ");
  // Enter sends nothing: a form may have several answers, and none is safe to assume.
  const element = html(
    "form",
    { onsubmit: (event) => event.preventDefault() },
    controls,
    !isAllowed && html("p.note", `Only a ${who} can do this.`),
    outcome,
  );
  return Object.assign(element, { press });
}

/** A lone button, with any error beside it. */
export function button(label, work) {
  const problem = html("span.warning");
  const onclick = () => work().catch((error) => fill(problem, error.message));
  return html("span.row", html("button", { type: "button", onclick }, label), problem);
}

export function newId(purpose) {
  const [high, low] = crypto.getRandomValues(new Uint32Array(2));
  return `${purpose}-${high.toString(36)}${low.toString(36)}`;
}

/** Submits the steps and follows them to the end. Throws unless they were all done. */
export async function perform(station, steps, say, id = newId("console")) {
  let record = await station.call("action.submit", { id, steps });
  while (["queued", "running", "waiting"].includes(record.status)) {
    say(record.status === "waiting" ? record.detail : record.status === "queued" ? "Queued…" : "Working…");
    record = await station.call("action.wait", { id, timeout_s: 1 });
  }
  if (record.status !== "done") throw new Declined(record);
  return record;
}

export const technicianForm = (station, children, buttons) =>
  form(station, ["technician"], children, buttons);

export const loaderForm = (station, children, buttons) =>
  form(station, ["technician", "loader"], children, buttons);
