// The rules: read by anyone, edited by a safety officer, who sees a change before it is in force.

import { html, panel, redraw } from "../dom.js";
import { enquiry } from "../enquiry.js";
import { field, form, keptReason, whileTrue } from "../forms.js";
import { deck, hasDeck } from "../parts/deck.js";
import { editor } from "../parts/editor.js";
import { RulesDraft } from "../rules/draft.js";
import { ruleList } from "../rules/list.js";
import { action, drawFindings, drawMistakes, drawOvertaken, drawPreview, drawVerdicts, mistakeInWords } from "../rules/review.js";
import { count } from "../words.js";

const TYPING_PAUSE_MS = 600;
const COLOUR_KEY = /^\s*(?:(?:lab|srgb|srgb_box)\s*=|\[rule\.srgb_box\])/;
const ON_DISK = "rules.toml has an edit on disk that is not in force. Applying this draft overwrites it.";

export function rulesView(station) {
  const mayEdit = station.role === "safety_officer";
  const mayReview = mayEdit || station.role === "technician";
  const draft = new RulesDraft(station);
  const sheet = editor("rules.toml", typed);
  const list = ruleList(station, mayEdit && edit);
  const map = hasDeck(station.description) && deck(station);
  const zones = map && html(".zones", html("h3", "Keep-out zones"), map.element);
  const [tabs, changes, findings, verdicts] = [html(".rule-tabs"), html(".stack"), html(".stack.findings"), html("div")];
  const reason = keptReason(station, "rules reason");
  const applying = form(station, ["safety_officer"], field("Reason for the change", reason), { Apply: apply });
  const [applyButton, discardButton] = [applying.querySelector("button"), action("Discard edits", discard)];
  applyButton.after(discardButton);
  sheet.area.readOnly = applyButton.disabled = discardButton.disabled = true;

  const inForce = enquiry(station, async () => draft.follow(await station.call("rules.get")));
  const checked = enquiry(station, ({ text, against }) => answerTo("rules.check", text, against));
  const reviewed = enquiry(station, ({ text, against }) => answerTo("rules.review", text, against));
  let [typedAt, isFileShown] = [0, false];

  async function answerTo(method, text, against) {
    try {
      return { text, against, result: await station.call(method, { text }) };
    } catch (error) {
      if (!error.data?.field) throw error;
      return { text, against, mistakes: (error.data.mistakes ?? [{ problem: error.message }]).map(mistakeInWords) };
    }
  }

  /** The answer, if it is about the draft and the rules as they are now. */
  const current = ({ answer }) => (answer?.text === draft.text && answer.against === station.state.rules ? answer : {});

  function typed() {
    typedAt = Date.now();
    draft.write(sheet.area.value);
    refresh();
  }

  async function edit(name, keys) {
    const { text, base } = draft;
    const edited = await station.call("rules.edit", { text, name, keys });
    if (draft.text !== text) throw new Error("The draft changed meanwhile. Try again.");
    draft.write(edited.text, base);
    refresh();
  }

  function discard() {
    draft.discard();
    refresh();
  }

  function catchUp(text) {
    draft.write(text, draft.inForce);
    refresh();
  }

  async function apply() {
    const { text, base } = draft;
    const { hash } = await station.call("rules.apply", { text, reason: reason.value, replaces: base.hash });
    draft.follow({ text, hash });
    // Nor may it stand under a newer draft, which it would seem to be about.
    const holds = () => station.state.rules === hash && !draft.isChanged;
    return whileTrue(holds, `The new rules are in force: ${hash.slice(0, 12)}.`);
  }

  function show(part) {
    location.hash = `rules/${part}`;
    update(part);
  }

  function goTo(line) {
    show("file");
    sheet.goTo(line);
  }

  function addMissing({ finding, advice, rule, blanks }) {
    show("list");
    list.openForm({ values: rule, notes: [finding, ...advice.filter((words) => !words.startsWith("No example"))], blanks });
  }

  function keepUp() {
    const subject = { text: draft.text, against: draft.inForce.hash };
    if (Date.now() - typedAt < TYPING_PAUSE_MS) return;
    if (draft.isChanged) checked.keepUp(subject);
    if (mayReview && (!draft.isChanged || current(checked).result)) reviewed.keepUp(subject);
  }

  function drawChanges(preview, mistakes) {
    if (draft.isOvertaken) return drawOvertaken(draft, catchUp);
    if (mistakes) return drawMistakes(mistakes, goTo);
    if (preview) return [isEditedOnDisk() && html("p.outcome.pending", ON_DISK), drawPreview(preview, draft, station.description, goTo)];
    return draft.isChanged && html("p.note", checked.problem ? `It could not be checked: ${checked.problem}` : "Checking…");
  }

  function drawReview(review) {
    if (!mayReview) return html("p.note", "A technician or a safety officer sees here what no rule covers.");
    if (!review) return reviewed.problem && html("p.warning", `There is no review: ${reviewed.problem}`);
    return drawFindings(review, draft.isChanged ? "the draft leaves" : "the rules in force leave", mayEdit && addMissing);
  }

  const isEditedOnDisk = () => station.state.edits.not_in_force.includes("rules.toml");
  const refresh = () => update(isFileShown ? "file" : "list");

  function update(part) {
    isFileShown = part === "file";
    [sheet.element.hidden, list.element.hidden] = [!isFileShown, isFileShown];
    redraw(tabs, isFileShown, drawTabs);
    if (draft.inForce?.hash !== station.state.rules) inForce.keepUp(station.state.rules, Date.now());
    if (!draft.inForce) return;
    keepUp();
    const { description } = station;
    const { result: preview, mistakes } = draft.isChanged ? current(checked) : {};
    const rules = draft.isChanged ? preview?.rules : description.rules;
    const review = !draft.isOvertaken && current(reviewed).result;

    sheet.area.readOnly = !mayEdit;
    if (sheet.area.value !== draft.text) sheet.area.value = draft.text;
    sheet.mark(mistakes ?? [], coloursIn(draft.text, rules ?? []));
    list.update(rules, listNote(rules, draft, mistakes));
    if (map) zones.hidden = ![...description.rules, ...(rules ?? [])].some(({ kind }) => kind === "zone");
    if (map && !zones.hidden) map.update({ proposed: preview?.rules });
    const judged = [preview?.hash, description.rules_hash, draft.isOvertaken];
    const facts = [judged, draft.text, draft.inForce.hash, mistakes, checked.problem, isEditedOnDisk()];
    redraw(changes, facts, () => drawChanges(preview, mistakes));
    redraw(findings, [review, draft.isChanged, reviewed.problem], () => drawReview(review));
    redraw(verdicts, judged, () => preview && !draft.isOvertaken && drawVerdicts(preview));
    applyButton.disabled = !preview || draft.isOvertaken || list.isFormOpen() || preview.examples.some(({ result }) => result === "failed");
    discardButton.disabled = !draft.isChanged;
  }

  const review = html(".scroll.review", { tabindex: 0, role: "group", "aria-label": "Changes and findings" }, changes, verdicts, zones, findings);
  const element = html(".view.rules", panel("Rules", tabs, list.element, sheet.element), panel("Review", review, applying));
  return { element, update };
}

const drawTabs = (isFileShown) => [
  html("a", { href: "#rules/list", "aria-current": !isFileShown && "page" }, "As a list"),
  html("a", { href: "#rules/file", "aria-current": isFileShown && "page" }, "As text"),
];

function listNote(rules, { isChanged, inForce }, mistakes) {
  if (!isChanged) return `${count(rules.length, "rule")} in force: ${inForce.hash.slice(0, 12)}`;
  if (rules) return `Your draft, which is not in force, has ${count(rules.length, "rule")}.`;
  return mistakes ? "Your draft's text has mistakes. Mend them, or discard the edits." : "Checking your draft…";
}

/** Each colour rule has one key for its colour, so they pair off in order. */
function coloursIn(text, rules) {
  const zones = rules.filter(({ kind }) => kind === "colour_zone");
  const lines = text.split("\n").flatMap((line, index) => (COLOUR_KEY.test(line) ? index + 1 : []));
  return lines.length === zones.length ? zones.map((zone, index) => ({ line: lines[index], zone })) : [];
}
