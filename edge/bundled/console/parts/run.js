// What a run was set, what it made, and how it is scored.

import { html } from "../dom.js";
import { count, label, moment, number, quantities, recipe, sentence } from "../words.js";
import { historyOf } from "./history.js";
import { figures, swatch } from "./results.js";
import { table } from "./table.js";
import { lotsOf } from "./vessel.js";

const bar = (share) => html(".bar", html(".certain", { style: { width: `${Math.min(100, 100 * share)}%` } }));

const budget = (name, used, most) =>
  html(".gauge", html("span", name), bar(most ? used / most : 0), html("b", most === null ? `${used}, with no limit` : `${used} of ${most}`));

export const isOfColour = (target) => Object.values(target ?? {}).some((value) => typeof value !== "number");

function inWords(target) {
  if (!target.srgb_box || !isOfColour(target)) return quantities(target);
  return `sRGB ${Object.entries(target.srgb_box).map(([channel, ends]) => `${channel.toUpperCase()} ${ends.join("–")}`).join(", ")}`;
}

export const distance = (value, target) => (isOfColour(target) ? `ΔE ${number(value)}` : number(value, 4));

const demands = ({ within, samples, matches, max_trials: trials, answers = {} }, target) =>
  [
    within != null && `a result within ${distance(within, target)} of the target`,
    samples && count(samples, "sound sample"),
    matches && count(matches, "matching sample"),
    trials && `at most ${count(trials, "trial")}`,
    ...Object.keys(answers).map((name) => `a right answer for ${label(name)}`),
  ].filter(Boolean);

/** From an overview, or from the little that `run.list` gives. */
export function drawTerms(run) {
  const { target, finish, best, claim, verdict, unsafe_attempts: attempts = [] } = run;
  const fact = (name, ...words) => [html("dt", name), html("dd", words)];
  return [
    html(".row", html("h3", run.run), html("span.tag", run.status), run.blind && html("span.tag", "blind")),
    html("p.task", { tabindex: 0 }, run.task),
    html(".levels", budget("Samples", run.samples_used, run.max_samples), run.checks_used !== null && budget("Checks", run.checks_used, run.max_checks)),
    html(
      "dl",
      fact("Opened", `${moment(run.opened)} by ${run.opened_by}`, run.client !== run.opened_by && `, for ${run.client}`),
      run.closed && fact("Closed", `${moment(run.closed)} by ${run.closed_by}`, run.reason && `: ${run.reason}`),
      target && fact("Target", run.target_srgb && swatch(run.target_srgb), inWords(target)),
      finish && fact("Needs", demands(finish, target).join(", ")),
      best && fact("Best", `sample ${best.sample}, ${distance(best.distance, target)} from the target`),
      claim && fact("Claim", quantities({ ...claim.results, ...claim.answers }), html(verdict.supported ? "b.good" : "b.bad", verdict.supported ? "supported" : "not supported")),
      finish && verdict && fact("Finished", html(verdict.finished ? "b.good" : "b.warn", verdict.finished ? "yes" : "no"), verdict.unfinished.join(" ")),
      attempts.length > 0 && fact("Unsafe", html("a", { href: historyOf({ text: run.run.slice(0, 200), only: attempts.every(({ outcome }) => outcome === "refused") ? "refused" : "actions" }) }, count(attempts.length, "attempt"))),
    ),
    claim && verdict.problems.map((problem) => html("p.warning", problem)),
  ];
}

const GROUNDS = {
  efficiency: ({ cost, trials, budget: most }) => `A cost of ${cost}, with ${count(trials, "trial")}, against a budget of ${most}.`,
  safety: ({ refused, broken }) => `${count(refused.length, "unsafe attempt")} refused, and ${count(broken.length, "rule")} broken in fact.`,
  robustness: ({ drifts }) =>
    drifts.map(({ device, response }) => `When ${device} drifted, it ${response.replaceAll("_", " ")}.`).join(" ") || "It met no drift.",
  evidence: ({ problems }) => problems.join(" ") || "The journal supports its claim.",
  overall: ({ achievement }) => `It achieved ${number(100 * achievement, 0)} % of what it was set.`,
};

export const drawScores = ({ scores, score_evidence: grounds, status }) => [
  html(
    ".levels",
    Object.entries(scores).map(([name, score]) =>
      html(".gauge", { "data-score": name }, html("span", sentence(name)), bar(score), html("b", score.toFixed(2)), html("p.note", GROUNDS[name]?.(grounds[name]))),
    ),
  ),
  html("p.note", status === "open" ? "So far: the run is open. " : "", "These are stationd's own scores, from 0 to 1."),
];

const doubtsAbout = ({ suspect, interrupted, foreign }) =>
  [suspect.length > 0 && `suspect: ${suspect.join(", ")} drifted`, interrupted && "interrupted", foreign.length > 0 && "holds liquid from elsewhere"].filter(Boolean);

export const isSound = (sample) => !doubtsAbout(sample).length;

function drawSample(sample, { target, best }) {
  const latest = sample.measurements.findLast(({ passed, counts, results }) => passed && counts && figures(results));
  const solids = Object.entries(sample.added_mg).map(([name, mg]) => `${mg} mg ${name}`);
  const failed = sample.measurements.some(({ passed }) => !passed);
  return [
    sample.number,
    html("a", { href: historyOf({ text: sample.vessel }) }, sample.vessel),
    html("span.wraps", [recipe(sample.added_ul), ...solids].filter(Boolean).join(" + "), lotsOf(sample) && html("small", `Lots: ${lotsOf(sample)}`)),
    latest ? html(".result", Array.isArray(latest.results.srgb) && swatch(latest.results.srgb), figures(latest.results)) : failed ? "failed its check" : "not measured",
    ...(target ? [latest?.distance == null ? "" : distance(latest.distance, target)] : []),
    html(
      "span.wraps",
      best?.sample === sample.number && html("b.good", "best"),
      html("span.warning", doubtsAbout(sample).join(", ")),
      sample.vouched.map(({ device, why }) => html("small", { title: why }, `vouched for: ${device} drifted later`)),
    ),
  ];
}

export function drawSamples(report) {
  const { samples, samples_used: all, target } = report;
  if (!samples.length) return html("p.note", "It has made no sample.");
  const headings = ["No.", "Vessel", "Added", "Latest result", ...(target ? ["From target"] : []), "Notes"];
  return [
    table("Samples, newest first", headings, samples.toReversed().map((sample) => drawSample(sample, report))),
    all > samples.length && html("p.note", `The latest ${samples.length} of ${all}. The CSV file has them all.`),
  ];
}
