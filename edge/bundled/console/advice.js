// What is going on, and the one thing to do next.

import { count, phrase, sentence } from "./words.js";

/** `{headline, next, button}`. A button is `{label, href, role}`. */
export function advice(station) {
  return station.state.mode === "stopped" ? whileStopped(station) : whileOn(station);
}

/** Whether work would go ahead. The station's own "ready" means only that it is on and idle. */
export const isReady = ({ state, jobs }) =>
  state.mode !== "stopped" && ![jobs, state.unmet, offlineIn(state)].some((found) => found.length);

const button = (label, href, role = "technician") => ({ label, href, role });

const offlineIn = ({ devices }) => Object.keys(devices).filter((name) => !devices[name].online);

function whileStopped({ state, records }) {
  // The name comes first, where no length of reason can push it out of view.
  const isByItself = ["station", "guard"].includes(state.stopped_by);
  const headline = isByItself ? sentence(state.cause) : `Stopped by ${state.stopped_by}: ${state.cause}`;
  const reset = button("Reset", "#jobs/reset");
  const { status, inputs = {}, needs_button: needsButton } = state.guard;
  if (state.journal.failure) return { headline, next: "Free disk space, then reset.", button: reset };
  if (status === "offline") {
    return { headline, next: "Check the guard's power and cable, then reset.", button: reset };
  }
  const byHand = [
    inputs.estop_closed === false && "release the e-stop",
    inputs.door_closed === false && "close the door",
    needsButton && "press the guard's reset button",
  ].filter(Boolean);
  if (byHand.length) {
    return { headline, next: `${sentence(byHand.join(", "))}, then reset.`, button: reset };
  }
  if (records.unknown.length) {
    const next = "Look at the bench and say what became of the interrupted action, then reset.";
    return { headline, next, button: button("Reconcile", "#actions") };
  }
  // Other devices may be offline only because the guard has cut their power.
  const lostWhileOn = offlineIn(state).filter((name) => Object.keys(state.devices[name].settings).length);
  if (lostWhileOn.length) {
    return { headline, next: `${lostWhileOn.join(", ")} may still be on. Check it and its cable, then reset.`, button: reset };
  }
  return { headline, next: "Check the bench, then reset. A reset starts nothing.", button: reset };
}

function whileOn(station) {
  const { state, records, jobs } = station;
  const headline = state.mode === "ready" && !isReady(station) ? holdUp(station) : activity(state, records);
  const say = (next, ...where) => ({ headline, next, button: where.length > 0 && button(...where) });
  const offline = offlineIn(state);
  const [approvals, unknown] = [records.awaitingApproval.length, records.unknown.length];
  const suspended = Object.keys(state.suspended);
  if (state.cancelling.length) return say("A cancel takes effect as soon as it safely can. STOP halts everything at once.");
  if (state.by_hand) return say("Do the work by hand, then confirm it.", "Confirm", "#actions");
  if (unknown) return say(`Settle ${count(unknown, "unknown outcome")}.`, "Reconcile", "#actions");
  if (approvals) {
    const next = `Approve or deny ${count(approvals, "waiting action")}.`;
    return say(next, "Review", "#actions", "safety_officer");
  }
  if (state.unmet.length) {
    const [{ message, remedy }] = state.unmet;
    return say(state.mode === "ready" ? remedy : `${message} ${remedy}`);
  }
  if (state.waiting.length) {
    return say("A calibration waits for a vessel to be emptied or filled.", "Refill", "#jobs/refill");
  }
  if (offline.length) return say(`Check the power and cable of ${offline.join(", ")}.`);
  if (jobs.length && state.mode === "ready") {
    return say(`${jobs[0].title}.`, "Commission", "#jobs/commission");
  }
  if (state.edits.problem) return say("Mend a broken file, or the station will not start again.", "See why", "#actions");
  if (state.file_changes.length) {
    return say("Review a file that was changed on disk.", "Review", "#actions", "safety_officer");
  }
  if (suspended.length) return say(`Review the suspension of ${suspended[0]}.`, "Review", "#actions");
  if (state.requests.length) return say(`Read ${count(state.requests.length, "request")} for the technician.`, "Read", "#actions");
  return say(null);
}

function holdUp({ state, jobs }) {
  const [[unmet], offline] = [state.unmet, offlineIn(state)];
  if (unmet) return `The rule ${unmet.rule} holds work back: ${unmet.message}`;
  if (offline.length) return `Offline: ${offline.join(", ")}`;
  if (state.unhomed.length) return `Not homed: ${state.unhomed.join(", ")}`;
  const due = Object.values(state.calibration).filter(({ status }) => status !== "valid");
  if (due.length) return due[0].reason + (due.length > 1 ? ` (${due.length - 1} more to calibrate)` : "");
  return `Commissioning has ${count(jobs.length, "job")} left`;
}

function activity(state, records) {
  const record = records.get(state.running);
  if (!record) return state.mode === "busy" ? "Working" : "Waiting for an action";
  const step = Math.min(record.steps_done, record.steps.length - 1);
  const others = [
    state.started.length > 1 && `${state.started.length - 1} more running`,
    state.queue.length && `${state.queue.length} more queued`,
  ].filter(Boolean);
  const behind = others.length ? ` (${others.join(", ")})` : "";
  const cancelling = state.cancelling.includes(record.id) ? "Cancelling: " : "";
  return cancelling + phrase(record.steps[step], record.vessels[step]) + behind;
}
