// What a safety officer reads before applying a draft, the weightiest first.

import { html } from "../dom.js";
import { changedLines, merge, unifiedDiff } from "../parts/diff.js";
import { count, sentence } from "../words.js";
import { drawTerms, inPlainWords, kindOf, labelOf, valueOf } from "./wording.js";

const DIRECTIONS = { both: "looser and tighter", neither: "no effect" };

export const action = (words, onclick, about) =>
  html("button", { type: "button", onclick, "aria-label": about && `${words}: ${about}` }, words);

/** A line that is not TOML has no key, and is quoted as it was typed. */
export function mistakeInWords({ line, key, problem }) {
  if (!key) return { line, words: sentence(problem) };
  const [, name] = key.match(/^\w+\[\d+\]\.(\w+)/) ?? [];
  const subject = /^(must|is) /.test(problem) && name ? `${inPlainWords(name)} ` : "";
  return { line, words: sentence(subject + inPlainWords(problem)) };
}

export const drawMistakes = (mistakes, goTo) =>
  mistakes.map(({ line, words }) =>
    html(".outcome.bad.row.mistake", html("p", words), line && action(`Line ${line}`, () => goTo(line))),
  );

/** `catchUp` gets the draft with the other change made in it. */
export function drawOvertaken({ base, text, inForce }, catchUp) {
  const merged = merge(base.text, text, inForce.text);
  const isClash = merged.lost.length > 0;
  return html(
    ".outcome.pending.overtaken",
    html("p", "The rules in force have changed since you began this draft. Applying it as it is would undo this:"),
    unifiedDiff(changedLines(base.text, inForce.text)),
    isClash && [html("p", "You changed some of the same lines. To keep yours is to undo these:"), unifiedDiff(merged.lost)],
    html(".row", action(isClash ? "Keep my lines, and undo those" : "Keep both changes", () => catchUp(merged.text))),
  );
}

export function drawPreview({ rules, changes, examples, cautions }, { text, inForce }, description, goTo) {
  const notPassed = examples.filter(({ result }) => result !== "passed");
  const drawExample = ({ name, result, detail }) => {
    const line = text.split("\n").findIndex((each) => /^\s*name\s*=/.test(each) && each.includes(name)) + 1;
    const words = html("p", `Example “${name}” ${result}: ${inPlainWords(detail)}`);
    return html(`.outcome.row.${result === "failed" ? "bad" : "pending"}`, words, line > 0 && action(`Line ${line}`, () => goTo(line)));
  };
  return [
    notPassed.map(drawExample),
    cautions.map((words) => html("p.outcome.pending", inPlainWords(words))),
    changes.map((change) => drawChange(change, rules, description)),
    unifiedDiff(changedLines(inForce.text, text)),
    html("p.note", `${examples.length - notPassed.length} of ${count(examples.length, "example")} pass.`),
  ];
}

function drawChange({ rule: name, direction, text }, rules, description) {
  const [old, now] = [description.rules, rules].map((all) => all.find((rule) => rule.name === name));
  const whole = text.startsWith("is a new ") ? now : text.startsWith("is removed") && old;
  const key = old && text.match(/^(\w+) goes from /)?.[1];
  let words = inPlainWords(text, now?.kind);
  if (whole) words = `is ${whole === now ? "new" : "removed"}: ${kindOf(whole.kind).title}`;
  if (key) words = `“${labelOf(now.kind, key)}” is ${valueOf(old, key, description)}, and would be ${valueOf(now, key, description)}`;
  const tag = html("span.tag", { "data-direction": direction }, DIRECTIONS[direction] ?? direction);
  return html(".entry.change", html("p", tag, " ", html("b.rule", name), ` ${words}`), whole && drawTerms(whole, description));
}

export function drawVerdicts({ verdicts, earlier_verdicts: earlier, replayed }) {
  const words = `${verdicts.length + earlier} of ${count(replayed, "past action")} would be judged otherwise.`;
  if (!verdicts.length) return html("p.note", words);
  const entries = verdicts.map(({ id, was, now, message }) =>
    html("p.entry", html("b", `${id}: was ${was}, now ${now}. `), inPlainWords(message)),
  );
  return html("details.verdicts", html("summary", words), entries);
}

/** What `stationd rules review` finds. `add` opens the form for a missing rule. */
export function drawFindings({ missing, omissions, remarks }, subject, add) {
  const drawMissing = (gap) =>
    html(".outcome.pending.row.missing", html("p", inPlainWords(gap.finding)), add && action("Add a rule", () => add(gap), gap.rule.name));
  return [
    html("h3", `What ${subject} uncovered`),
    missing.length ? missing.map(drawMissing) : html("p.entry", "This review found no missing rule."),
    omissions.map((words) => html("p.entry", "In the station's file: ", inPlainWords(words))),
    remarks.map((words) => html("p.entry", inPlainWords(words))),
    html("p.note", "It knows only what the station's file declares, and is no risk assessment."),
  ];
}
