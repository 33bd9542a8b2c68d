// Levels, readings and devices at a glance.

import { html } from "../dom.js";
import { count, duration, holding, mass, number } from "../words.js";

function gauge(name, [low, high], full, words) {
  const bar = (selector, amount) => html(selector, { style: { width: `${Math.min(100, (100 * amount) / full)}%` } });
  return html(
    ".gauge",
    html("span", name),
    full ? html(".bar", bar(".uncertain", high), bar(".certain", low)) : html("span"),
    html("b", words),
  );
}

/** A jar has no bar, since the room that a powder takes is not known. */
export function level(name, { capacity_ul: capacity, holds }, held) {
  const notes = [holds && !name.includes(holds) && holds, held.lot && `lot ${held.lot}`].filter(Boolean);
  const title = [name, notes.length > 0 && html("small", notes.join(", "))];
  const [solid, ...others] = Object.keys(held.contents_mg ?? {});
  const isJar = solid === holds && !others.length && !Object.keys(held.contents_ul).length;
  return isJar ? gauge(title, [], null, mass(held.contents_mg[solid])) : gauge(title, held.volume_ul, capacity, holding(held));
}

export const tipsLeft = (name, { tips_left: left, missing }) =>
  gauge(name, [left, left], left + missing.length, count(left, "tip"));

export const fittedTip = (name, tip) =>
  html(".switch", html("span", `${name} tip`), html(tip === "unknown" ? "b.reading.doubtful" : "b.reading", tip));

/** A reading that is not good is never shown as a value. */
export function reading({ value, unit, quality, age_s: age }) {
  if (quality !== "good") {
    const since = quality === "stale" && age !== null ? ` ${duration(age)}` : "";
    return html("b.reading.doubtful", quality + since);
  }
  if (isSwitch({ value, unit })) return html("b.reading", value ? "yes" : "no");
  return html("b.reading", number(value, Math.abs(value) < 100 ? 2 : 1), html("small", unit));
}

export const isSwitch = ({ value, unit }) => !unit && [0, 1, null].includes(value);

export const sensorName = (name) => name.replace(/[._]/g, " ").replace(/ ph$/, " pH");

export function deviceLamp(name, { online, problem, unpowered }, calibration) {
  if (unpowered) return html("span.lamp.off", { title: "The guard has cut its power until a reset." }, name, html("b", "off"));
  const isDue = calibration?.status === "required";
  const [tone, word] = !online ? ["bad", "offline"] : isDue ? ["warn", "calibrate"] : ["good"];
  const title = problem ?? calibration?.reason;
  return html(`span.lamp.${tone}`, { title }, name, word && html("b", word));
}
