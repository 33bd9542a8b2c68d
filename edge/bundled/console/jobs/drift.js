// A calibration can pass, and still show that the pump had drifted since the one before.

import { whileTrue } from "../forms.js";
import { count } from "../words.js";

const MOST_PUMPS = 32;
const NAMED_VESSELS = 12;

/** Does the work, and adds any drift that it found to its message or its error. */
export async function mindingDrift(station, work) {
  const since = station.state.journal.seq;
  const news = async () => {
    const asked = { topic: "station", event: "drift_found", limit: MOST_PUMPS };
    const { events } = await station.call("events.history", asked);
    return events.filter(({ seq }) => seq > since).map(({ data }) => inWords(data)).join(" ");
  };
  const said = await work().catch(async (error) => {
    if (!error.code) error.message = `${error.message} ${await news().catch(() => "")}`.trim();
    throw error;
  });
  const found = await news();
  if (!found) return said;
  return whileTrue(() => true, typeof said === "string" ? `${found} ${said}` : found, "warn");
}

function inWords({ device, problem, suspect_actions: actions, suspect_vessels: vessels }) {
  const more = vessels.length - NAMED_VESSELS;
  const named = vessels.slice(0, NAMED_VESSELS).join(", ") + (more > 0 ? ` and ${more} more` : "");
  const suspects = [actions.length && count(actions.length, "action"), vessels.length && `the samples in ${named}`].filter(Boolean);
  const harm = suspects.length ? `Now suspect: ${suspects.join(", and ")}.` : "Nothing that it made is suspect.";
  return `${device}: ${problem.replace(/\.$/, "")}. ${harm}`;
}
