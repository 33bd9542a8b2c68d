// From stopped to ready.

import { isReady } from "../advice.js";
import { html, redraw } from "../dom.js";
import { Declined, field, keptReason, technicianForm, whileTrue } from "../forms.js";
import { newId, perform } from "../perform.js";
import { sentence } from "../words.js";
import { mindingDrift } from "./drift.js";

export function reset(station) {
  const [reason, cause] = [keptReason(station, "reset"), html("p.what")];
  const isOn = () => station.state.mode !== "stopped";
  const send = async () => {
    if (isOn()) return whileTrue(isOn, "The station is not stopped.");
    await request(station, "station.reset", { reason: reason.value });
    return whileTrue(isOn, "The station is reset. Nothing was started.");
  };
  const update = () =>
    redraw(cause, [station.state.cause, station.state.stopped_by], ([why, by]) => why && `${sentence(why)} (by ${by})`);
  return {
    title: "Reset",
    about: "Clear the cause and check the bench first. A reset confirms every safe state and turns actuator power back on. It moves nothing.",
    body: [cause, technicianForm(station, field("What you checked", reason), { Reset: send })],
    update,
  };
}

export function commission(station) {
  const list = html("ol.steps");
  const due = async () => (await station.call("station.commissioning")).jobs;

  async function work(say, isAll) {
    const [seen, done] = [station.jobs[0]?.title, new Set()];
    let [job] = await due();
    if (job?.title !== seen) throw new Error("The list has just changed. Read it again.");
    while (job) {
      // Or a stop that came between two jobs would be reset with nobody having looked.
      if (job.method === "station.reset" && done.size) throw new Error("The station was stopped.");
      if (done.has(job.title)) throw new Error(`${job.title}: done, and due again. Can the rules be met?`);
      const { title, method, params } = job;
      const sayOfJob = (words, cancel) => say(`${title}. ${words}`, cancel);
      sayOfJob("Working…");
      if (method === "action.submit") await perform(station, params.steps, sayOfJob, newId("commission"));
      else await request(station, method, params);
      if (!isAll) return whileTrue(() => station.jobs.every((each) => each.title !== title), `Done: ${title}.`);
      done.add(title);
      [job] = await due();
    }
    await station.refresh();
    if (isReady(station)) return whileTrue(() => isReady(station), "The station is ready.");
    const isHeldBack = () => !station.jobs.length && !isReady(station);
    return whileTrue(isHeldBack, "Commissioning is done, but the station is not ready. The top bar says why.", "warn");
  }

  const update = () =>
    redraw(list, station.jobs.map(({ title }) => title), (titles) =>
      titles.length ? titles.map((title) => html("li", title)) : html("li.none", "Nothing is due."),
    );
  const doing = (isAll) => (say) => mindingDrift(station, () => work(say, isAll));
  return {
    title: "Commission",
    about: "What a technician has still to do, in order. Devices will move and dose. Check any fill level before it is recorded.",
    body: [list, technicianForm(station, [], { "Do the next": doing(false), "Do them all": doing(true) })],
    update,
  };
}

async function request(station, method, params) {
  const state = await station.call(method, params);
  if (state.violations?.length) throw new Declined(state);
}
