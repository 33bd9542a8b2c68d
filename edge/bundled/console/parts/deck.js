// The whole deck from above.

import { html, redraw, svg } from "../dom.js";
import { drawCarry, drawHead } from "./head.js";
import { labeller, linesIn } from "./labels.js";
import { conditionOf } from "./labware.js";
import { box, extent, fit, middle, overlap, span, text } from "./shapes.js";
import { drawTips, drawVessel, lidOn, looks } from "./vessel.js";

export { headPosition } from "./head.js";

const MARGINS_PX = { left: 32, right: 12, top: 8, bottom: 18 };
const LEAST_GRID_PX = 40;
// A smaller obstacle, such as a latch, is named only when it is pointed at.
const LEAST_NAMED_MM = 25;

/** `onSelect` gets the name of the vessel or labware that was touched. */
export function deck(station, { onSelect } = {}) {
  const layers = Array.from({ length: 7 }, () => svg("g"));
  const [ground, vessels, covers, zones, carries, head, names] = layers;
  const picture = svg("svg", { role: "img", "aria-label": "Deck map" }, layers);
  picture.addEventListener("click", ({ target }) => {
    const { vessel, solid } = target.closest("[data-vessel], [data-solid]")?.dataset ?? {};
    if (vessel ?? solid) onSelect?.(vessel ?? solid);
  });

  /** `proposed` rules are drawn against those in force. */
  function update({ proposed, selected } = {}) {
    const { description, state } = station;
    const { workspace, racks, rules } = description;
    const [solids, sites] = [workspace.solids_mm, sitesOf(description)];
    const view = extent([workspace.travel_mm, ...Object.values(solids), ...Object.values(sites)].filter(Boolean));
    const px = fit(picture, view, MARGINS_PX);
    redraw(ground, [workspace, px], () => [drawGrid(view, px), drawSites(sites), drawSolids(solids)]);

    const places = Object.entries(description.vessels).filter(([, place]) => place.centre_mm);
    const shown = places.map(([name]) => looks(name, state));
    redraw(vessels, [workspace, px, shown, state.racks, selected], () => [
      Object.keys(racks).map((name) => solids[name] && svg("g", { "data-solid": name }, drawTips(racks[name], state.racks[name]))),
      places.map(([name, place], index) => drawVessel(name, place, shown[index], { px, isSelected: name === selected })),
    ]);

    const conditions = Object.keys(solids).map((name) => [name, conditionOf(name, station)]);
    redraw(covers, [workspace, conditions], () => conditions.map(([name, notes]) => drawCover(name, solids[name], notes, state)));
    redraw(carries, state.carried, (all) => all.map((carry) => drawCarry(carry, sites)));
    const tips = Object.values(state.devices).map(({ tip }) => tip);
    redraw(head, [state.gantry_mm, state.head_move, tips, workspace], () => drawHead(state, view, description));

    const zoned = [zonesIn(rules), zonesIn(proposed ?? rules)];
    redraw(names, [workspace, px, conditions, zoned], () => {
      const uppermost = conditions.filter(([name]) => isUppermost(solids[name], solids));
      const place = labeller(view, [...uppermost.map(([name]) => solids[name]), ...Object.values(sites)], px);
      zones.replaceChildren(drawZones(...zoned, place));
      const holds = (name) => Object.hasOwn(state.labware, name) || Object.hasOwn(state.vessels, name);
      const isLarge = (name) => Math.min(span(solids[name].x), span(solids[name].y)) >= LEAST_NAMED_MM;
      const named = uppermost.filter(([name]) => holds(name) || isLarge(name));
      return [
        named.map(([name, notes]) => {
          const lines = isLarge(name) ? [name, ...notes] : [name]; // or a vial's would hide the next
          return drawLabel("name", lines, place(lines, solids[name], { isOnTop: Boolean(state.labware[name]?.site) }));
        }),
        Object.entries(sites).map(([name, site]) => {
          const lines = [`site ${name}`];
          const isUnnamed = !state.sites[name].labware.length && !Object.hasOwn(solids, name);
          return isUnnamed && drawLabel("site", lines, place(lines, site, { isOnTop: true }));
        }),
      ];
    });
  }
  return { element: html(".drawing", picture), update };
}

export const hasDeck = ({ workspace, sites }) =>
  Object.keys(workspace.solids_mm).length > 0 || Object.values(sites).some((site) => site.origin_mm);

/** Those that are on the deck, as boxes. */
const sitesOf = ({ sites }) =>
  Object.fromEntries(
    Object.entries(sites)
      .filter(([, site]) => site.origin_mm)
      .map(([name, { origin_mm: [x, y], size_mm: [width, depth] }]) => [name, { x: [x, x + width], y: [y, y + depth] }]),
  );

function drawGrid(view, px) {
  const step = [10, 20, 50, 100, 200, 500].find((mm) => mm >= LEAST_GRID_PX * px) ?? span(view.x);
  const marks = ([low, high]) => {
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
  };
  return [
    box("rect.ground", view),
    marks(view.x).map((x) => [
      svg("path.grid", { d: `M${x} ${-view.y[0]}V${-view.y[1]}` }),
      text("text.ruler", x, view.y[0] - 10 * px, x),
    ]),
    marks(view.y).map((y) => [
      svg("path.grid", { d: `M${view.x[0]} ${-y}H${view.x[1]}` }),
      text("text.ruler", view.x[0] - 17 * px, y, y),
    ]),
  ];
}

const drawSites = (sites) => Object.entries(sites).map(([name, site]) => box("rect.site", site, 0, { "data-site": name }));

const drawSolids = (solids) =>
  Object.entries(solids)
    .sort(([, a], [, b]) => a.z[1] - b.z[1])
    .map(([name, solid]) => svg("g", { "data-solid": name }, svg("title", name), box("rect.solid", solid)));

/** What has something else standing on its middle is left unnamed. */
function isUppermost(solid, solids) {
  const [x, y] = middle(solid);
  return !Object.values(solids).some((other) => other.z[1] > solid.z[1] && overlap(other, { x: [x, x], y: [y, y] }));
}

function drawCover(name, solid, notes, state) {
  const lid = lidOn(name, state);
  return [
    notes.some((note) => note.endsWith("°C")) && box("rect.warm", solid, 1, { "data-warm": name }),
    lid && box(lid === "covered" ? "rect.lid" : "rect.lid.doubtful", solid, 0, { "data-lid": name }),
  ];
}

const drawLabel = (kind, lines, spot) =>
  spot && svg(`g.label.${kind}-label`, box("rect", spot), linesIn(spot, lines).map((line) => text("text", ...line)));

const zonesIn = (rules) =>
  rules
    .filter(({ kind }) => kind === "zone")
    .map(({ name, box_mm: { x, y, z }, margin_mm: margin }) => ({ name, x, y, z, margin }));

function drawZones(inForce, proposed, place) {
  const isIn = (zones, zone) => zones.some((each) => JSON.stringify(each) === JSON.stringify(zone));
  const draw = (zone, change) => {
    const lines = [zone.name, `z ${zone.z.join("–")}`];
    const isReplaced = change === "removed" && proposed.some(({ name }) => name === zone.name);
    const label = !isReplaced && drawLabel("zone", lines, place(lines, zone));
    return svg(`g.zone.${change}`, box("rect.margin", zone, zone.margin), box("rect", zone), label);
  };
  return svg(
    "g",
    proposed.filter((zone) => !isIn(inForce, zone)).map((zone) => draw(zone, "added")),
    inForce.map((zone) => draw(zone, isIn(proposed, zone) ? "kept" : "removed")),
  );
}
