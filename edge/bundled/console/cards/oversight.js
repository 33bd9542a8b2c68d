// The cards for a safety officer. Each is `[title, ...children]`.

import { ignoreLoss } from "../connection.js";
import { fill, html, live, redraw } from "../dom.js";
import { button, drawViolations, field, form, keptReason } from "../forms.js";
import { unifiedDiff } from "../parts/diff.js";
import { exactSteps } from "../parts/record.js";
import { ending } from "../perform.js";
import { clock, count, duration, phrase } from "../words.js";

const OFFICER = ["safety_officer"];

const following = (selector, facts, draw) => {
  const element = html(selector);
  const update = () => redraw(element, facts(), draw);
  update();
  return live(element, update);
};

export function approval(station, id, violations) {
  const [record, reason] = [station.records.get(id), keptReason(station, ["approval", id])];
  const answer = (method) => station.call(method, { id, reason: reason.value });
  const approve = async () => {
    const noteFailure = (last) => last.status !== "done" && station.approvedInVain.set(id, last);
    ending(station, await answer("action.approve")).then(noteFailure, ignoreLoss);
  };
  const deny = async () => void (await answer("action.deny"));
  const leftS = () => station.state.approvals[id]?.left_s;
  const deadline = following(
    "p.warning",
    () => leftS() && duration(Math.max(0, leftS())),
    (left) => left && `It is refused unless it is approved in the next ${left}, by ${clock(Date.now() + 1000 * leftS())}.`,
  );
  return [
    "Approval",
    violations.map(({ rule, message }) => html("p.what", html("b.rule", rule), " ", message)),
    deadline,
    html("p.detail", `${id}, from ${record.client}`),
    exactSteps(record),
    record.reasoning && html("blockquote.reasoning", { tabindex: 0 }, record.reasoning),
    form(station, OFFICER, field("Reason", reason), { Approve: approve, Deny: deny }),
  ];
}

export function approvedInVain(station, id) {
  const { status, client, detail, violations } = station.approvedInVain.get(id);
  const ended = { failed: "it failed", unknown: "its outcome is unknown" }[status] ?? `it was ${status}`;
  return [
    "Approved, and not done",
    html("p.what", { role: "alert" }, `You approved ${id}, from ${client}, and then ${ended}.`),
    detail && html("p.detail", detail),
    drawViolations(violations),
    button("Dismiss", async () => station.approvedInVain.delete(id)),
  ];
}

export function suspended(station, client, rule, refusedIds) {
  const reason = keptReason(station, ["reinstate", client]);
  const reinstate = async () => {
    await station.call("client.reinstate", { client, reason: reason.value });
  };
  const { refusals: limit } = station.description.rules.find(({ name }) => name === rule) ?? {};
  const ids = refusedIds.slice(-limit).reverse();
  const after = limit && ` after ${count(limit, "refusal")}${ids.length < limit ? `, of which these are the last ${ids.length}` : ""}`;
  return [
    "Suspended coordinator",
    html("p.what", `${client} was suspended by the rule `, html("b.rule", rule), after),
    refusals(station, ids),
    form(station, ["technician", ...OFFICER], field("Reason", reason), { Reinstate: reinstate }),
  ];
}

function refusals(station, ids) {
  const list = html("ol.refusals");
  let isAsked = false;
  const draw = ({ submitted, steps, vessels, violations }) => {
    const { step } = violations[0];
    const what = steps[step] && phrase(steps[step], vessels[step]);
    return html("li", html("p.detail", clock(submitted), " ", what), drawViolations(violations));
  };
  return live(list, () => {
    if (isAsked) return;
    isAsked = true;
    Promise.all(ids.map((id) => station.call("action.get", { id }))).then(
      (records) => fill(list, records.filter(({ violations }) => violations.length).map(draw)),
      (error) => (error.code ? fill(list, html("li.warning", error.message)) : (isAsked = false)),
    );
  });
}

export function files(station, changes) {
  const reason = keptReason(station, "acknowledge");
  const acknowledge = async () => {
    await station.call("files.acknowledge", { reason: reason.value });
  };
  const edited = changes.map(({ file }) => file);
  const standing = following(".standing", () => station.state.edits, (edits) => drawStanding(edited, edits));
  return [
    "Changed on disk",
    standing,
    changes.map(({ file, diff }) => [html("p.what", file), unifiedDiff(diff.split("\n").slice(2))]),
    changes.length > 0 && [
      html("p.note", "Acknowledging says that you have seen this. It puts nothing in force."),
      form(station, OFFICER, field("Reason", reason), { Acknowledge: acknowledge }),
    ],
  ];
}

function drawStanding(edited, { not_in_force: pending, checking, problem }) {
  const standingOf = (file) => {
    if (!pending.includes(file)) return html("p", `${file} is in force as it now stands on disk.`);
    const when = file === "rules.toml" ? "reloaded or restarted" : "restarted";
    return html("p.warning", `The edit of ${file} is not in force. The file is next read when the daemon is ${when}.`);
  };
  return [
    problem && html(".outcome.bad", html("p.what", "The station will not start with its files as they are."), html("p", problem)),
    [...new Set([...edited, ...pending])].map(standingOf),
    checking && html("p.note", "Checking whether the station could start…"),
  ];
}
