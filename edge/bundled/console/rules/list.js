// The rules as cards, or the form for one of them. A form that is half filled in is kept as a draft.

import { fill, html, redraw } from "../dom.js";
import { field, select } from "../forms.js";
import { ruleForm } from "./form.js";
import { KINDS } from "./kinds.js";
import { action } from "./review.js";
import { drawTerms, kindOf } from "./wording.js";

const SUBJECT = "rule form";

/** `edit(name, keys)` changes the draft. Without it, the list is only read. */
export function ruleList(station, edit) {
  const [cards, sheet] = [html(".rule-cards"), html(".rule-form")];
  const kinds = select([["", "Choose a kind…"], ...Object.entries(KINDS).map(([kind, { title }]) => [kind, title])]);
  const add = action("Add", () => (kinds.value ? openForm({ values: { kind: kinds.value } }) : kinds.focus()));
  const list = html(".rule-list", edit && html(".row", field("Add a rule", kinds), add), cards);
  const element = html(".scroll", { tabindex: 0, role: "group", "aria-label": "The list of rules" }, list, sheet);

  function show(form) {
    fill(sheet, form);
    [list.hidden, kinds.value, element.scrollTop] = [Boolean(form), "", 0];
    (form?.querySelector("input") ?? element).focus({ preventScroll: true });
  }

  function closeForm() {
    station.drafts.drop(SUBJECT);
    show(null);
  }

  function openForm(start) {
    const onInput = (values) => station.drafts.set(SUBJECT, { ...start, values });
    const save = (keys) => edit(start.old?.name, keys).then(closeForm);
    show(ruleForm(station, start, { onInput, save, close: closeForm }));
  }

  function drawCard(rule) {
    const change = edit && Object.hasOwn(KINDS, rule.kind) && action("Change", () => openForm({ values: rule, old: rule }), rule.name);
    const heading = html("p", html("b.rule", rule.name), " ", html("span.note", kindOf(rule.kind).title));
    return html(".rule-card", html("div", heading, drawTerms(rule, station.description)), change);
  }

  /** `note` says whose rules they are, or why there are none to show. */
  const update = (rules, note) => redraw(cards, [rules, note], () => [html("p.note", note), rules?.map(drawCard)]);

  const unsent = edit && station.drafts.get(SUBJECT);
  if (unsent) openForm(unsent);
  return { element, update, openForm, isFormOpen: () => list.hidden };
}
