// The station's messages name the protocol's fields and methods. A form names them as people do.

import { vesselName } from "./words.js";

const WORDS = {
  actual_mg: "the mass really added",
  actual_ul: "the volume really added",
  contents_mg: "the mass of each solid",
  contents_ul: "the volume",
  corners_px: "the marks",
  delivered_mg: "the mass that arrived",
  delivered_ul: "the volume that arrived",
  missing: "the places with no tip",
  offset_mm: "the offset",
  offset_ul: "the offset",
  reference: "the certificate number",
  to: "the destination",
  "`client.reinstate`": "Actions, Reinstate",
  "`labware.locate`": "Jobs, Move labware",
  "`labware.replace`": "Jobs, New plate or Tips",
  "`lid.record`": "Jobs, Lids",
  "`station.reset`": "Jobs, Reset",
  "`vessel.set`": "Jobs, Refill or empty",
  "{} says": "0 says",
};
const IN_A_SENTENCE = /`[\w.]+`|\{\} says|\b[a-z]+_(ul|mg|mm|px)\b/g;
// One in quotes is how it is spelt in a file.
const PART_OF_A_DEVICE = /(?<!['"\w-])[a-z][\w-]*:(syringe|(tube|tip)-[\w-]+)/g;

export const plain = (text) =>
  text.replace(IN_A_SENTENCE, (name) => WORDS[name] ?? name.replaceAll("`", "")).replace(PART_OF_A_DEVICE, vesselName);

/** An error about a field reads `steps[0].volume_ul: must be…`, and becomes "The volume must be…". */
export function plainError({ message, data }) {
  const prefix = `${data?.field}: `;
  if (!message.startsWith(prefix)) return plain(message);
  const [key, ...within] = data.field.replace(/^steps\[\d+\]\.?/, "").replace(/\[\d+\]/g, "").split(".");
  const words = Object.hasOwn(WORDS, key) ? WORDS[key] : `the ${key.replace(/_(ul|mg|mm)$/, "").replaceAll("_", " ")}`;
  const subject = [words, ...within].join(" of ");
  const problem = plain(message.slice(prefix.length));
  if (!key || key === "do") return problem;
  return /^(must|is|has|needs|cannot|may|stays) /.test(problem) ? `${subject} ${problem}` : `${subject}: ${problem}`;
}
