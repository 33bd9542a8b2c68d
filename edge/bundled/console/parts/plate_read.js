// One step's measurements of many wells, laid out as the plate is.

import { html } from "../dom.js";
import { rgb } from "../words.js";
import { table } from "./table.js";

const LEAST_WELLS = 9;
const WELL = /^(.+)\/([A-Z]+)(\d+)$/;
const valueOf = ({ value, rfu }) => value ?? rfu;

/** `[reads, others]`. A read is the observations that one step made of one plate's wells. */
export function plateReads(observations) {
  const reads = new Map();
  for (const each of observations) {
    const [, plate] = each.vessel?.match(WELL) ?? [];
    const key = plate && ["reading", "fluorescence", "colour"].includes(each.kind) && `${each.step} ${plate}`;
    if (key) reads.set(key, [...(reads.get(key) ?? []), each]);
  }
  const whole = [...reads.values()].filter((read) => read.length >= LEAST_WELLS);
  const drawn = new Set(whole.flat());
  return [whole, observations.filter((each) => !drawn.has(each))];
}

export function drawPlateRead(read) {
  const wells = read.map(({ vessel }) => vessel.match(WELL));
  const rows = [...new Set(wells.map(([, , row]) => row))].sort((a, b) => a.length - b.length || a.localeCompare(b));
  const columns = [...new Set(wells.map(([, , , column]) => column))].sort((a, b) => a - b);
  const byWell = new Map(read.map((each, index) => [wells[index].slice(2).join(""), each]));
  const most = Math.max(...read.map(valueOf).filter(Number.isFinite));
  const [{ kind, reading, unit }, [, plate]] = [read[0], wells[0]];
  const title = `${plate}: ${reading?.replaceAll("_", " ") ?? kind}${unit ? `, ${unit}` : ""}`;
  const cells = rows.map((row) => [row, ...columns.map((column) => drawCell(byWell.get(row + column), most))]);
  return html(".plate-read", html("p", title), table(title, ["Row", ...columns], cells));
}

function drawCell(observation, most) {
  if (!observation) return "";
  const { vessel, qc, srgb, lab } = observation;
  const cell = (selector, attributes, words) => html(selector, { "data-well": vessel, ...attributes }, words);
  if (qc.status !== "passed") return cell("span.warning", { title: qc.reasons.join("; ") }, "failed");
  if (srgb) return cell("span", { title: `Lab ${lab.join(", ")}`, style: { background: rgb(srgb) } });
  const value = valueOf(observation);
  const share = most > 0 ? Math.max(0, value / most) : 0;
  return cell("span", { title: value, style: { background: `rgb(92 180 255 / ${0.45 * share})` } }, Number(value.toPrecision(3)));
}
