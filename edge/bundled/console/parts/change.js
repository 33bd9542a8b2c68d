// Who changed what: an event of the journal that is no action's own.

import { fill, html } from "../dom.js";
import { button } from "../forms.js";
import { count, listed, masses, moment, number, quantities, recipe, sentence, vesselName } from "../words.js";
import { changedLines, unifiedDiff } from "./diff.js";

function filled({ vessels, contents_nl: liquids, solids = {}, clean, lot, fresh }) {
  if (fresh) return `Put in a new ${fresh.labware}${fresh.barcode ? `, barcode ${fresh.barcode}` : ""}`;
  const each = (table, convert) => Object.fromEntries(Object.entries(table).map(([name, value]) => [name, convert(value)]));
  const held = [
    recipe(each(liquids, (nl) => nl / 1000)),
    masses(each(solids, (weight) => [weight.low_ug / 1000, weight.high_ug / 1000])),
  ].filter(Boolean);
  const state = held.length ? `holding ${held.join(" + ")}` : clean ? "empty and clean" : "empty";
  return `Recorded ${listed(vessels.map(vesselName))} as ${state}${lot ? `, lot ${lot}` : ""}`;
}

function settled({ id, fraction, delivered_ul: ul, delivered_mg: mg }) {
  const amount = mg != null ? `${mg} mg` : ul > 0 && `${number(ul, 3)} µL`;
  return `Settled ${id}: ${amount ? `${amount} arrived` : fraction ? "it happened" : "it did not happen"}`;
}

const SAYINGS = {
  approved: ({ id, rules_approved: rules }) => `Approved ${id}, which ${listed(rules)} had held back`,
  settled,
  started: ({ version }) => `The daemon started, version ${version}`,
  stopped: ({ cause }) => `Stopped the station: ${cause}`,
  reset: () => "Reset the station",
  restored: ({ made }) => `The journal was restored from a backup of ${made}`,
  journal_lost: () => "Accepted that the journal was lost",
  renamed: ({ kind, old, new: name }) => `Renamed the ${kind} ${old} to ${name}`,
  file_changed: ({ file, diff }) => `${file} was ${diff ? "changed on disk" : "first read"}`,
  files_acknowledged: () => "Acknowledged the changes on disk",
  rules_applied: () => "Put rules into force",
  device_lost: ({ device }) => `${device} was lost`,
  head_lost: ({ device }) => `${device} did not confirm where the head is`,
  vessels_set: filled,
  rack_loaded: ({ rack, missing }) => `Loaded ${rack}${missing.length ? `, less ${count(missing.length, "tip")}` : ""}`,
  located: ({ labware, site }) => `Recorded ${labware} as ${site ? `on site ${site}` : "off the bench"}`,
  lid_seen: ({ vessel, covered }) => `Recorded ${vessel} as ${covered ? "covered" : "uncovered"}`,
  taught: ({ target, offset_mm: mm }) => `Set the offset of ${target.replace(":", " ")} to (${mm.join(", ")}) mm`,
  corners_marked: ({ device }) => `Marked the corner wells for ${device}`,
  corners_unmarked: ({ device }) => `Took back the corner wells marked for ${device}`,
  calibrated: ({ device, method, problem }) =>
    problem ? `The calibration of ${device} failed: ${problem}` : `Calibrated ${device} (${method})`,
  check_passed: ({ device }) => `${device} passed a check-weighing`,
  drift_found: ({ device, problem, suspect_vessels: vessels }) =>
    `${device}: ${problem}${vessels.length ? `. Suspect: ${vessels.join(", ")}` : ""}`,
  pumps_accused: ({ devices, problem }) => `${devices.join(", ")} must be weighed: ${problem}`,
  suspended: ({ client, rule }) => `${client} was suspended by the rule ${rule}`,
  reinstated: ({ client }) => `Reinstated ${client}`,
  technician_requested: ({ device, text }) => `Asked for the technician${device ? `, about ${device}` : ""}: “${text}”`,
  technician_dismissed: ({ request }) => `Dismissed request ${request} for the technician`,
  run_opened: ({ run, client }) => `Opened the run ${run} for ${client}`,
  run_renewed: ({ run, max_samples: most }) =>
    `Renewed the run ${run}${most === null ? "" : `, with a budget of ${count(most, "sample")}`}`,
  run_closed: ({ run }) => `Closed the run ${run}`,
};

export function drawChange(station, { seq, time, change }) {
  const { event, by, reason, ...rest } = change;
  const words = Object.hasOwn(SAYINGS, event)
    ? SAYINGS[event](change)
    : `${sentence(event.replaceAll("_", " "))}: ${quantities(rest)}`;
  return [
    html(".byline", html("span.tag", "change"), html("span.who", by ?? "station"), html("time", moment(time))),
    html("p.what", words),
    reason && html("p.detail", `Reason: ${reason}`),
    change.diff && html("details", html("summary", "What changed"), unifiedDiff(change.diff.split("\n").slice(2))),
    event === "rules_applied" && rulesChange(station, seq),
  ];
}

function rulesChange(station, seq) {
  const shown = html("div");
  // One at a time, since a page holds fewer events when they are large.
  const latest = async (before) =>
    (await station.call("events.history", { topic: "station", event: "rules_applied", before, limit: 1 })).events[0];
  const compare = async () => {
    const [before, after] = await Promise.all([latest(seq), latest(seq + 1)]);
    const lines = changedLines(before?.data.text ?? "", after.data.text);
    fill(shown, lines.length ? unifiedDiff(lines) : html("p.note", "The text is the same as before."));
  };
  return [button("What changed", compare), shown];
}
