import { labToSrgb } from "../colour.js";
import { html } from "../dom.js";
import { colourZone } from "./colour-zone.js";

/** Which rule refused, why, and what would pass. */
export const violation = ({ rule, kind, step, message, remedy }, withStep = false) =>
  html(
    ".violation",
    html("p", html("b.rule", rule), withStep && ` at step ${step + 1}`),
    html("p", message),
    kind === "colour_zone" && drawColours(message),
    html("p.remedy", remedy),
  );

/** From the message, since the rule may have changed since, or have been one run's own. */
function drawColours(message) {
  const numbersAt = (pattern) => message.match(pattern)?.[1].match(/-?\d[\d.]*(e[-+]\d+)?/g).map(Number);
  const band = numbersAt(/forbidden band, ΔE00 (\S+ to \S+)/);
  const box = numbersAt(/forbidden box, (r .*\d)/);
  if (!band && !box) return null;
  const zone = band
    ? { lab: numbersAt(/forbidden band.* Lab \((.*?)\)/), delta_e: band }
    : { srgb_box: { r: box.slice(0, 2), g: box.slice(2, 4), b: box.slice(4) } };
  const colour = numbersAt(/ (?:would be|measures) (?:Lab|sRGB) \((.*?)\)/);
  const caption = message.includes(" would be ") ? "It would be" : "It measures";
  return colourZone(zone, colour && { caption, srgb: band ? labToSrgb(colour) : colour });
}
