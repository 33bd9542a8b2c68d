// The bench at a glance.

import { html, panel, redraw } from "../dom.js";
import { camera, camerasOf } from "../parts/camera.js";
import { deck, hasDeck, headPosition } from "../parts/deck.js";
import { deviceLamp, fittedTip, isSwitch, level, reading, sensorName, tipsLeft } from "../parts/gauges.js";
import { carrying } from "../parts/head.js";
import { historyOf } from "../parts/history.js";
import { closeUp } from "../parts/labware.js";
import { feed } from "../parts/record.js";
import { shelf } from "../parts/shelf.js";
import { account, doubtsOf, drawAccount } from "../parts/vessel.js";
import { sentence } from "../words.js";

const PICTURE_PX = 960;
const RECENT_ACTIONS = 10;

export function benchView(station) {
  const { vessels } = station.description;
  const samples = Object.keys(vessels).filter((name) => vessels[name].role === "sample");
  const loose = samples.filter((name) => !vessels[name].labware);
  const labware = closeUp(station);
  const tiles = [
    hasDeck(station.description) && deckTile(station, labware),
    labware,
    loose.length > 0 && titled("Vessels", shelf(station, loose)),
    ...camerasOf(station.description).map((name) => titled(name, camera(station, name, PICTURE_PX))),
    titled("Readings and levels", gauges(station)),
  ].filter(Boolean);
  const [recent, lamps, doubts] = [feed(station, { isBrief: true }), html(".lamps"), html(".doubts", { tabindex: 0 })];
  const [suspect, caveats] = [panel("Suspect samples", doubts), html(".caveats", { tabindex: 0 })];
  const element = html(
    ".view.bench",
    html(".tiles", { tabindex: 0 }, tiles.map((tile) => tile.element)),
    html(".side", suspect, panel("Actions", recent.element), panel("Devices", lamps, caveats)),
  );

  function update() {
    const { state } = station;
    for (const tile of tiles) tile.update();
    recent.show(station.records.latest.slice(0, RECENT_ACTIONS));
    const doubted = samples.flatMap((name) => doubtsOf(state.vessels[name]).map((doubt) => [doubt, name]));
    suspect.hidden = !doubted.length;
    redraw(doubts, doubted, drawDoubts);
    const health = Object.entries(state.devices).map(([name, { online, problem, unpowered }]) => {
      const { status, reason } = state.calibration[name] ?? {};
      return [name, { online, problem, unpowered }, { status, reason }];
    });
    redraw(lamps, health, () => health.map((device) => deviceLamp(...device)));
    const limits = Object.entries(state.devices).flatMap(([name, device]) => Object.values(device.caveats).map((words) => [name, words]));
    redraw(caveats, limits, () => limits.map(([name, words]) => html("p.note", html("b.warning", name), " ", words)));
  }
  return { element, update };
}

const titled = (title, { element, update }) => ({ element: panel(title, element), update });

/** A well or a labware that is touched is shown close up. Any other vessel is described here. */
function deckTile(station, labware) {
  let selected = null;
  const onSelect = (name) => {
    if (labware?.select(name)) labware.element.scrollIntoView({ block: "nearest" });
    else selected = Object.hasOwn(station.state.vessels, name) ? name : null;
    update();
  };
  const map = deck(station, { onSelect });
  const [position, carried, contents] = [html("p.caption.figures"), html("p.caption.warning"), html("p.caption")];

  function update() {
    map.update({ selected });
    redraw(position, headPosition(station.state), (words) => words);
    redraw(carried, station.state.carried, (all) => all.map(carrying).join(". "));
    redraw(contents, selected && account(selected, station), (said) => said && drawAccount(said));
  }
  return { element: panel("Deck", map.element, station.description.workspace.travel_mm && position, carried, contents), update };
}

function gauges(station) {
  const { vessels, devices } = station.description;
  const stocks = Object.keys(vessels).filter((name) => vessels[name].role !== "sample");
  const [readings, levels, switches] = [html(".readings"), html(".levels"), html(".switches")];

  function update() {
    const { state } = station;
    const held = stocks.map((name) => state.vessels[name]);
    redraw(levels, [held.map((each) => [each.volume_ul, each.contents_mg, each.lot]), state.racks], () => [
      stocks.map((name, index) => level(name, vessels[name], held[index])),
      Object.entries(state.racks).map((rack) => tipsLeft(...rack)),
    ]);
    // The guard's own inputs are summed up in the frame.
    const sensors = Object.entries(state.sensors).filter(([name]) => devices[name.split(".")[0]].kind !== "guard");
    redraw(readings, sensors.filter(([, sensor]) => !isSwitch(sensor)), drawSensors(".tile"));
    const fitted = Object.entries(state.devices).flatMap(([name, { tip }]) => (tip ? [[name, tip]] : []));
    redraw(switches, [fitted, sensors.filter(([, sensor]) => isSwitch(sensor))], ([, inputs]) => [
      fitted.map((each) => fittedTip(...each)),
      drawSensors(".switch")(inputs),
    ]);
  }
  return { element: html(".scroll", { tabindex: 0 }, readings, levels, switches), update };
}

const drawSensors = (selector) => (sensors) =>
  sensors.map(([name, sensor]) =>
    html(selector, { "data-sensor": name }, html("span", sensorName(name)), reading(sensor)),
  );

const drawDoubts = (doubted) => [
  [...new Set(doubted.map(([doubt]) => doubt))].map((doubt) => {
    const names = doubted.filter(([each]) => each === doubt).map(([, name]) => name);
    return html("p", html("b.warning", `${sentence(doubt)}. `), names.join(", "));
  }),
  html("a", { href: historyOf({ only: "suspect" }) }, "Every suspect action, on any plate"),
];
