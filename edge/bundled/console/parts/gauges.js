// Levels, readings and devices at a glance.

import { html } from "../dom.js";
import { count, duration, holding, number } from "../words.js";

function gauge(name, [low, high], full, words) {
  const bar = (selector, amount) => html(selector, { style: { width: `${Math.min(100, (100 * amount) / full)}%` } });
  return html(
    ".gauge",
    html("span", name),
    html(".bar", bar(".uncertain", high), bar(".certain", low)),
    html("b", words),
  );
}

export const level = (name, { capacity_ul: capacity }, held) =>
  gauge(name, held.volume_ul, capacity, holding(held));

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
  return html("b.reading", number(value), html("small", unit));
}

export const isSwitch = ({ value, unit }) => !unit && [0, 1, null].includes(value);

export const sensorName = (name) => name.replace(/[._]/g, " ");

export function deviceLamp(name, { online, problem, unpowered }, calibration) {
  if (unpowered) return html("span.lamp.off", { title: "The guard has cut its power until a reset." }, name, html("b", "off"));
  const isDue = calibration?.status === "required";
  const [tone, word] = !online ? ["bad", "offline"] : isDue ? ["warn", "calibrate"] : ["good"];
  const title = problem ?? calibration?.reason;
  return html(`span.lamp.${tone}`, { title }, name, word && html("b", word));
}
