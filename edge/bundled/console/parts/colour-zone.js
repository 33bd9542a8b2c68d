// A forbidden colour, and how far its zone reaches along three lines through its middle.

import { channels, deltaE, hex, labToSrgb, srgbToLab } from "../colour.js";
import { html } from "../dom.js";
import { rgb } from "../words.js";

const SAMPLES = 160;
const LAB_AXES = [["darker", "lighter", 0, 100], ["greener", "redder", -128, 128], ["bluer", "yellower", -128, 128]];
/** A step in Lab counts for less the more vivid the colour, so a strip spans this many reaches. */
const REACHES = [2.5, 5, 5];

const along = (low, high) => Array.from({ length: SAMPLES }, (_, n) => low + ((high - low) * (n + 0.5)) / SAMPLES);

function band({ lab, srgb, delta_e: [inner, outer] }) {
  const centre = lab ?? srgbToLab(channels(srgb));
  const strips = LAB_AXES.map(([from, to, least, most], axis) => {
    const reach = REACHES[axis] * Math.max(outer, 1);
    const colours = along(Math.max(least, centre[axis] - reach), Math.min(most, centre[axis] + reach)).map((value) =>
      centre.with(axis, value),
    );
    const isIn = colours.map((each) => deltaE(centre, each)).map((distance) => inner <= distance && distance <= outer);
    return { from, to, colours: colours.map(labToSrgb), isIn };
  });
  const middle = labToSrgb(centre);
  const words = inner
    ? `Forbidden: ΔE ${inner} to ${outer} from ${hex(middle)}. Nearer than that is allowed.`
    : `Forbidden: ${hex(middle)}, and all within ΔE ${outer} of it.`;
  return { middle, strips, words };
}

function box({ r, g, b }) {
  const middle = [r, g, b].map(([low, high]) => Math.round((low + high) / 2));
  const strips = Object.entries({ red: r, green: g, blue: b }).map(([name, [low, high]], axis) => {
    const values = along(-0.5, 255.5);
    const isIn = values.map((value) => low - 1 < value && value < high + 1);
    return { from: `no ${name}`, to: `full ${name}`, colours: values.map((value) => middle.with(axis, value)), isIn };
  });
  const [darkest, lightest] = [0, 1].map((end) => hex([r[end], g[end], b[end]]));
  return { middle, strips, words: `Forbidden: the box of colours from ${darkest} to ${lightest}.` };
}

const shapeOf = (zone) => (zone.srgb_box ? box(zone.srgb_box) : band(zone));

export const chip = (srgb) => html("span.colour-chip", { style: { background: rgb(srgb) } });

function drawStrip({ colours, isIn }) {
  const percent = (samples) => `${(100 * samples) / SAMPLES}%`;
  const starts = [...isIn.keys()].filter((n) => isIn[n] && !isIn[n - 1]);
  return html(
    "span.colour-strip",
    { style: { background: `linear-gradient(to right, ${colours.filter((_, n) => n % 4 === 2).map(rgb).join()})` } },
    starts.map((start) =>
      html("span.reach", { style: { left: percent(start), width: percent([...isIn, false].indexOf(false, start) - start) } }),
    ),
  );
}

/** `zone` has a rule's keys. `made` is an sRGB colour to show beside it, with its caption. */
export function colourZone(zone, made) {
  const { middle, strips, words } = shapeOf(zone);
  return html(
    ".colour-zone",
    html("p", chip(middle), words),
    made && html("p", chip(made.srgb), `${made.caption} ${hex(made.srgb)}.`),
    html(
      ".colour-strips",
      { role: "img", "aria-label": "The colours around it, with the forbidden ones framed" },
      strips.map((strip) => [html("span", strip.from), drawStrip(strip), html("span", strip.to)]),
    ),
  );
}

/** Small enough for the end of a line of text. */
export function colourZoneInLine(zone) {
  const { middle, strips } = shapeOf(zone);
  return html("span.colour-in-line", chip(middle), strips.map(drawStrip));
}
