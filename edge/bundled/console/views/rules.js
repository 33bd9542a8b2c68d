// The rules: read by anyone, edited by a safety officer, who sees a change before it is in force.

import { html, panel, redraw } from "../dom.js";
import { field, form, keptReason, whileTrue } from "../forms.js";
import { deck, hasDeck } from "../parts/deck.js";
import { changedLines, unifiedDiff } from "../parts/diff.js";
import { editor } from "../parts/editor.js";
import { count, fields } from "../words.js";

const TYPING_PAUSE_MS = 600;

export function rulesView(station) {
  const mayEdit = station.role === "safety_officer";
  const sheet = editor("rules.toml", edited);
  const map = hasDeck(station.description) && deck(station);
  const [review, reason] = [html(".scroll.review"), keptReason(station, "rules reason")];
  const applying = form(station, ["safety_officer"], field("Reason for the change", reason), { Apply: apply });
  const applyButton = applying.querySelector("button");
  const discardButton = html("button", { type: "button", onclick: discard }, "Discard edits");
  applyButton.after(discardButton);
  sheet.area.readOnly = true;

  let inForce = null;
  /** The hash of the rules that the draft was begun from. */
  let begunFrom = null;
  /** `{text, against, preview}`, or `{text, against, problems}`. */
  let checked = null;
  let [typedAt, isAsking] = [0, false];

  const isChanged = () => inForce !== null && sheet.area.value !== inForce.text;
  const current = () =>
    checked?.text === sheet.area.value && checked.against === station.state.rules ? checked : null;

  function edited() {
    typedAt = Date.now();
    sessionStorage.setItem("draft", JSON.stringify({ text: sheet.area.value, begunFrom }));
    update();
  }

  function discard() {
    sessionStorage.removeItem("draft");
    [sheet.area.value, begunFrom] = [inForce.text, inForce.hash];
    update();
  }

  async function fetchRules() {
    const { text, hash } = await station.call("rules.get");
    const draft = inForce ? isChanged() && { text: sheet.area.value, begunFrom } : savedDraft(mayEdit);
    inForce = { text: text.replace(/\r\n?/g, "\n"), hash }; // as a text area holds it
    sheet.area.readOnly = !mayEdit;
    if (!draft || draft.text === inForce.text) discard();
    else [sheet.area.value, begunFrom] = [draft.text, draft.begunFrom];
  }

  async function check() {
    const asked = { text: sheet.area.value, against: inForce.hash };
    try {
      checked = { ...asked, preview: await station.call("rules.check", { text: asked.text }) };
    } catch (error) {
      if (!error.code) throw error;
      const message = error.message.replace(/^text: (rules\.toml(, line \d+)?: )?/, "");
      checked = { ...asked, problems: [{ line: error.data?.line, message }] };
    }
  }

  async function apply() {
    const { hash } = await station.call("rules.apply", { text: current().text, reason: reason.value });
    return whileTrue(() => station.state.rules === hash, `The new rules are in force: ${hash.slice(0, 12)}.`);
  }

  /** One question at a time. One that is lost is asked again by the next update. */
  function ask(question) {
    if (isAsking || !station.isLive) return;
    isAsking = true;
    question().catch(console.warn).finally(() => (isAsking = false));
  }

  function update() {
    if (inForce?.hash !== station.state.rules) ask(fetchRules);
    else if (isChanged() && !current() && Date.now() - typedAt > TYPING_PAUSE_MS) ask(check);
    const { preview, problems } = (isChanged() && current()) || {};
    sheet.mark(problems ?? []);
    if (map) map.update({ proposed: preview?.rules });
    applyButton.disabled = !preview || preview.examples.some(({ result }) => result === "failed");
    discardButton.disabled = !isChanged();
    const isOvertaken = isChanged() && begunFrom !== inForce.hash;
    redraw(review, [isChanged(), isOvertaken, preview, problems, station.description.rules], () => {
      if (!isChanged()) return drawInForce(station.description);
      return [
        isOvertaken && html("p.outcome.pending", OVERTAKEN),
        problems?.map((problem) => drawProblem(problem, sheet)),
        preview && drawPreview(preview, changedLines(inForce.text, sheet.area.value)),
        !preview && !problems && html("p.note", "Checking…"),
      ];
    });
  }

  const element = html(
    ".view.rules",
    panel("The file rules.toml", sheet.element),
    html(".side", map && panel("Zones", map.element), panel("Review", review, applying)),
  );
  return { element, update };
}

const OVERTAKEN =
  "The rules in force were changed while you edited. Applying replaces that change too: read the diff.";

const savedDraft = (mayEdit) => mayEdit && JSON.parse(sessionStorage.getItem("draft"));

const drawInForce = ({ rules, rules_hash: hash }) => [
  html("p.note", `${count(rules.length, "rule")} in force: ${hash.slice(0, 12)}`),
  rules.map(({ name, kind, ...limits }) =>
    html("p.entry", html("b.rule", name), ` ${kind.replace("_", " ")}`, html("code", fields(limits))),
  ),
];

function drawProblem({ line, message }, sheet) {
  const jump = line && html("button", { type: "button", onclick: () => sheet.goTo(line) }, `Line ${line}`);
  return html(".outcome.bad.row", html("p", message), jump);
}

function drawPreview({ changes, examples, verdicts, replayed }, lines) {
  const notPassed = examples.filter(({ result }) => result !== "passed");
  return [
    notPassed.map(({ name, result, detail }) =>
      html(`p.outcome.${result === "failed" ? "bad" : "pending"}`, `Example “${name}” ${result}: ${detail}`),
    ),
    changes.map(({ rule, direction, text }) =>
      html("p.entry", html("span.tag", { "data-direction": direction }, direction), " ", html("b.rule", rule), ` ${text}`),
    ),
    html(
      "p.note",
      `${examples.length - notPassed.length} of ${count(examples.length, "example")} pass. `,
      `${verdicts.length} of ${count(replayed, "past action")} would be judged otherwise.`,
    ),
    verdicts.map(({ id, was, now, message }) =>
      html("p.entry", html("b", `${id}: was ${was}, now ${now}. `), message),
    ),
    unifiedDiff(lines),
  ];
}
