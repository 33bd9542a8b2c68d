// One plate, reservoir or rack, close up.

import { html, redraw, svg } from "../dom.js";
import { count, warmth } from "../words.js";
import { carrying } from "./head.js";
import { around, box, extent, fit, middle, text } from "./shapes.js";
import { account, drawAccount, drawTips, drawVessel, holderOf, lidOn, looks, mouthOf } from "./vessel.js";

const MARGINS_PX = { left: 22, right: 2, top: 18, bottom: 2 };
const LEGEND = "Disc: colour, with a dot once it is measured. Ring: level.";

export const wellsOf = (labware, { vessels }) => Object.keys(vessels).filter((name) => vessels[name].labware === labware);

/** What there is to say of a plate, a rack or a single vessel, apart from what it holds. */
export function conditionOf(holder, { description, state }) {
  const vessels = Object.hasOwn(state.vessels, holder) ? [holder] : wellsOf(holder, description);
  const warmest = Math.max(...vessels.map((name) => state.vessels[name].celsius[1]));
  const site = state.sites[state.labware[holder]?.site];
  return [
    lidOn(holder, state),
    site?.shaking && "shaking",
    site?.latch && `latch ${site.latch}`,
    warmth({ celsius: [0, warmest] }, state.room_celsius),
  ].filter(Boolean);
}

function whereabouts(labware, station) {
  const { description, state } = station;
  const { barcode, site, in_doubt: isInDoubt } = state.labware[labware];
  const carried = state.carried.find((each) => each.labware === labware);
  const isOnDeck = Object.hasOwn(description.workspace.solids_mm, labware);
  const place = site ? `is on site ${site}${isOnDeck ? "" : ", off the deck"}` : isOnDeck ? "is on the deck" : "is off the bench";
  const where = carried ? carrying(carried) : `${labware} ${isInDoubt ? "may be anywhere: look, and record where it is" : place}`;
  const tips = state.racks[labware] && count(state.racks[labware].tips_left, "tip");
  return [where, barcode && `barcode ${barcode}`, tips, ...conditionOf(labware, station)].filter(Boolean).join(" · ");
}

/** Null if the station has no labware with more than one well. */
export function closeUp(station) {
  const { racks, vessels } = station.description;
  const samplesIn = (name) => wellsOf(name, station.description).filter((well) => vessels[well].role === "sample").length;
  const names = Object.keys(station.state.labware)
    .filter((name) => racks[name] || wellsOf(name, station.description).length > 1)
    .sort((a, b) => samplesIn(b) - samplesIn(a));
  if (!names.length) return null;
  const labware = html("select", { "aria-label": "Labware", onchange: () => select(labware.value) }, names.map((name) => html("option", name)));
  const well = html("select", { "aria-label": "Well", onchange: update });
  const onclick = ({ target }) => select(target.closest("[data-vessel]")?.dataset.vessel ?? labware.value);
  const picture = svg("svg", { role: "img", onclick });
  const [where, contents] = [html("p.note.where"), html("p.caption")];
  const element = html(
    "section.panel.close-up",
    { "aria-label": "Labware" },
    html(".heading", where, names.length > 1 && labware, well),
    html(".drawing", picture),
    contents,
  );

  /** A labware, or one of its wells. Returns whether it is one that can be shown. */
  function select(name) {
    if (!names.includes(holderOf(name))) return false;
    labware.value = holderOf(name);
    listWells();
    well.value = name.includes("/") ? name : "";
    update();
    return true;
  }

  function listWells() {
    const wells = wellsOf(labware.value, station.description);
    well.hidden = !wells.length;
    redraw(well, wells, () => [html("option", { value: "" }, "Well"), wells.map((value) => html("option", { value }, value.split("/")[1]))]);
  }

  function update() {
    const [{ description, state }, name] = [station, labware.value];
    listWells();
    redraw(where, whereabouts(name, station), (words) => words);
    const rack = description.racks[name];
    redraw(contents, well.value ? account(well.value, station) : rack ? "" : LEGEND, (said) => (well.value ? drawAccount(said) : said));
    const isOnDeck = Object.hasOwn(description.workspace.solids_mm, name);
    picture.style.display = isOnDeck ? "" : "none";
    if (!isOnDeck) return;
    picture.ariaLabel = `${rack ? "Tips" : "Wells"} of ${name}`;
    const wells = wellsOf(name, description);
    const spots = rack
      ? rack.tips.map((tip, index) => [tip, around(rack.centres_mm[index], [5, 5])])
      : wells.map((each) => [each.split("/")[1], mouthOf(description.vessels[each])]);
    const cells = cellsOf(spots.map(([, spot]) => spot));
    const view = extent(cells);
    const px = fit(picture, view, MARGINS_PX);
    const shown = wells.map((each) => looks(each, state));
    redraw(picture, [name, view, px, shown, state.racks[name], well.value], () => [
      box("rect.solid", view),
      headings(spots, view, px),
      rack && drawTips(rack, state.racks[name]),
      wells.map((each, index) =>
        drawVessel(each, description.vessels[each], shown[index], { px, isSelected: each === well.value, target: cells[index] }),
      ),
    ]);
  }
  return { element, update, select };
}

/** Each spot, grown to half way to its neighbours: all of that is the well's to be touched. */
function cellsOf(spots) {
  const grown = (axis) => {
    const starts = [...new Set(spots.map((spot) => spot[axis][0].toFixed(1)))].map(Number).sort((a, b) => a - b);
    const pitch = Math.min(...starts.slice(1).map((start, index) => start - starts[index]));
    return ([low, high]) => {
      const margin = Number.isFinite(pitch) ? Math.max(0, (pitch - (high - low)) / 2) : 1;
      return [low - margin, high + margin];
    };
  };
  const [x, y] = [grown("x"), grown("y")];
  return spots.map((spot) => ({ x: x(spot.x), y: y(spot.y) }));
}

function headings(spots, view, px) {
  return spots.map(([name, spot]) => {
    const [[, row, column], [x, y]] = [name.match(/^([A-Z]+)(\d+)$/) ?? [], middle(spot)];
    return [
      column === "1" && text("text", view.x[0] - 11 * px, y, row),
      row === "A" && text("text", x, view.y[1] + 9 * px, column),
    ];
  });
}
