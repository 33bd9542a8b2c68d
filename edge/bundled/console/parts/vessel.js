// One vessel or tip: from above, and in words.

import { html, svg } from "../dom.js";
import { duration, holding, masses, rgb, volume, warmth } from "../words.js";
import { historyOf } from "./history.js";
import { around, box } from "./shapes.js";

const WORDS_PX = 40;

export const holderOf = (vessel) => vessel.split("/")[0];

export const isEmpty = (held) => held.volume_ul[1] === 0 && !masses(held.contents_mg);

/** All that its picture shows. A measured colour goes before a predicted one. */
export function looks(name, { vessels, measured_srgb: measured }) {
  const { volume_ul: ul, srgb, suspect, undissolved } = vessels[name];
  const isMeasured = Object.hasOwn(measured, name);
  const hasSolid = undissolved?.length > 0;
  return { ul, srgb: isMeasured ? measured[name] : srgb, isMeasured, suspect, hasSolid, words: holding(vessels[name]) };
}

export const mouthOf = ({ centre_mm: centre, mouth_mm: across, sides_mm: sides }) => around(centre, sides ?? [across, across]);

/** The disc is the colour. The ring is the level, in amber as far as it is uncertain. */
export function drawVessel(name, place, look, { px, isSelected, target }) {
  const [cx, cy, r] = [place.centre_mm[0], -place.centre_mm[1], place.mouth_mm / 2];
  const thickness = Math.min(r / 4, 3);
  const [low, high] = look.ul;
  const isSample = place.role === "sample";
  const style = look.srgb ? { fill: rgb(look.srgb) } : {};
  const outline = (selector, margin, attributes) =>
    box(selector, mouthOf(place), margin, { rx: place.sides_mm ? 1 : r + margin, ...attributes });
  const ring = (selector, ul) =>
    ul > 0 &&
    svg(selector, {
      cx, cy, r,
      "stroke-width": thickness,
      pathLength: place.capacity_ul,
      "stroke-dasharray": `${ul} ${place.capacity_ul}`,
      transform: `rotate(-90 ${cx} ${cy})`,
    });
  // A trough fills from the front.
  const bar = (selector, ul) => {
    const { x, y } = mouthOf(place);
    return ul > 0 && box(selector, { x, y: [y[0], y[0] + (place.sides_mm[1] * Math.min(ul, place.capacity_ul)) / place.capacity_ul] });
  };
  const isTrough = place.sides_mm && !(isSample && look.srgb);
  const percent = `${high > low ? "≤" : ""}${Math.ceil((100 * high) / place.capacity_ul)} %`;
  return svg(
    "g.vessel",
    { "data-vessel": name, "data-colour": look.srgb && (look.isMeasured ? "measured" : "predicted") },
    svg("title", `${name}: ${look.words}`),
    target && box("rect.target", target),
    outline("rect.mouth", 0, { "stroke-width": thickness }),
    isTrough
      ? [high > low && bar("rect.trough.uncertain", high), bar("rect.trough", low)]
      : [
          high > 0 && isSample && outline("rect.liquid", -thickness, { style }),
          high > low && ring("circle.level.uncertain", high),
          ring("circle.level", low),
        ],
    target && look.isMeasured && svg("circle.measured", { cx: cx + r, cy: cy - r, r: r / 5 }),
    look.hasSolid && svg("path.grains", { d: `M${cx - r / 2} ${cy + r / 2}h${r}l${-r / 2} ${-r / 2}z` }),
    look.suspect && isSample && svg("text.suspect", { x: cx, y: cy, style: { fontSize: `${r * 1.5}px` } }, "!"),
    !isSample && !isTrough && 2 * r >= WORDS_PX * px && svg("text.amount", { x: cx, y: cy }, percent),
    isSelected && outline("rect.selected", thickness),
  );
}

const TIP_MM = 2.6;

export function drawTips({ tips, centres_mm: centres }, { missing }) {
  return tips.map((tip, index) =>
    svg(missing.includes(tip) ? "circle.tip.gone" : "circle.tip", { "data-tip": tip, cx: centres[index][0], cy: -centres[index][1], r: TIP_MM }),
  );
}

export const lidOn = (holder, { lids }) => (Object.hasOwn(lids, holder) ? (lids[holder] === "on" ? "covered" : "may be covered") : "");

/** "held, 42 s left", if an action is in a hold of this vessel. */
export function holdOn(vessel, { state, records }) {
  const isOfIt = ([id, { step }]) => records.get(id)?.steps[step]?.vessels?.includes(vessel);
  const [, hold] = Object.entries(state.holds).find(isOfIt) ?? [];
  return hold ? `held, ${duration(Math.max(0, hold.left_s))} left` : "";
}

export const parts = (held) => [
  ...Object.entries(held.contents_ul).map(([name, ul]) => `${volume(ul)} ${name}`),
  ...Object.entries(held.contents_mg ?? {}).map((solid) => masses(Object.fromEntries([solid]))),
];

export const lotsOf = ({ lots }) =>
  Object.entries(lots)
    .filter(([, numbers]) => numbers.length)
    .map(([reagent, numbers]) => `${reagent} ${numbers.join(", ")}`)
    .join("; ");

export const doubtsOf = ({ suspect, drifted, interrupted }) =>
  [
    suspect && `suspect: ${drifted.join(", ") || "a pump"} drifted`,
    interrupted && "a dose was interrupted",
  ].filter(Boolean);

/** `[vessel, sentence, notes]`, for `drawAccount`. */
export function account(vessel, station) {
  const { state } = station;
  const [held, { srgb, isMeasured }] = [state.vessels[vessel], looks(vessel, state)];
  const words = [parts(held).join(" + ") || "empty", warmth(held, state.room_celsius)].filter(Boolean);
  const loose = held.undissolved?.length ? ` (${held.undissolved.join(", ")} may be undissolved)` : "";
  const notes = [
    srgb && `${isMeasured ? "measured" : "predicted"} colour`,
    lidOn(holderOf(vessel), state),
    holdOn(vessel, station),
    lotsOf(held) && `lots: ${lotsOf(held)}`,
    held.residues.length > 0 && `traces of ${held.residues.join(", ")}`,
    held.vouched && "a pump drifted later, and spectra vouch for this sample",
    ...doubtsOf(held),
  ];
  return [vessel, `${vessel}: ${words.join(", ")}${loose}`, notes.filter(Boolean)];
}

export const drawAccount = ([vessel, words, notes]) => [
  html("span.contents", words),
  notes.map((note) => ` · ${note}`),
  " · ",
  html("a", { href: historyOf({ text: vessel }) }, "history"),
];
