// The bench at a glance.

import { html, panel, redraw } from "../dom.js";
import { camera, camerasOf } from "../parts/camera.js";
import { deck, hasDeck, headPosition } from "../parts/deck.js";
import { deviceLamp, fittedTip, isSwitch, level, reading, sensorName, tipsLeft } from "../parts/gauges.js";
import { feed } from "../parts/record.js";
import { masses, volume, warmth } from "../words.js";

const PICTURE_PX = 960;
const RECENT_ACTIONS = 10;

export function benchView(station) {
  const { vessels, devices, workspace } = station.description;
  let selected = null;
  const onSelect = (vessel) => {
    selected = vessel;
    update();
  };
  const map = hasDeck(station.description) && deck(station, { onSelect });
  const isWell = (place) => place.labware && place.role === "sample";
  const labware = [...new Set(Object.values(vessels).filter(isWell).map((place) => place.labware))];
  const plates = labware.map((name) => deck(station, { labware: name, onSelect }));
  const cameraNames = camerasOf(station.description);
  const cameras = cameraNames.map((name) => camera(station, name, PICTURE_PX));
  const recent = feed(station, { isBrief: true });
  const [position, contents] = [html("p.caption.figures"), html("p.caption")];
  const [levels, lamps] = [html(".levels"), html(".lamps")];
  const [readings, switches] = [html(".readings"), html(".switches")];
  const [racks, tips] = [html(".levels"), html(".switches")];
  const element = html(
    ".view.bench",
    html(
      ".tiles",
      map && panel("Deck", map.element, workspace.travel_mm && position),
      plates.length > 0 && panel(labware.join(", "), plates.map((plate) => plate.element), contents),
      cameras.map((each, index) => panel(cameraNames[index], each.element)),
      panel("Readings and levels", html(".scroll", readings, levels, racks, tips, switches)),
    ),
    html(".side", panel("Actions", recent.element), panel("Devices", lamps)),
  );

  function update() {
    const { state } = station;
    for (const part of [map, ...plates, ...cameras]) if (part) part.update({ selected });
    recent.show(station.records.latest.slice(0, RECENT_ACTIONS));
    redraw(position, headPosition(state), (words) => words);
    redraw(contents, describe(selected, state.vessels[selected], state.room_celsius), (words) => words);
    const single = Object.keys(vessels).filter((name) => !isWell(vessels[name]));
    redraw(levels, single.map((name) => [state.vessels[name].volume_ul, state.vessels[name].contents_mg]), () =>
      single.map((name) => level(name, vessels[name], state.vessels[name])),
    );
    redraw(racks, Object.entries(state.racks), (all) => all.map((rack) => tipsLeft(...rack)));
    const fitted = Object.entries(state.devices).flatMap(([name, { tip }]) => (tip ? [[name, tip]] : []));
    redraw(tips, fitted, () => fitted.map((each) => fittedTip(...each)));
    // The guard's own inputs are summed up in the frame.
    const sensors = Object.entries(state.sensors).filter(
      ([name]) => devices[name.split(".")[0]].kind !== "guard",
    );
    redraw(readings, sensors.filter(([, sensor]) => !isSwitch(sensor)), drawSensors(".tile"));
    redraw(switches, sensors.filter(([, sensor]) => isSwitch(sensor)), drawSensors(".switch"));
    const health = Object.entries(state.devices).map(([name, { online, problem, unpowered }]) => {
      const { status, reason } = state.calibration[name] ?? {};
      return [name, { online, problem, unpowered }, { status, reason }];
    });
    redraw(lamps, health, () => health.map((device) => deviceLamp(...device)));
  }
  return { element, update };
}

const drawSensors = (selector) => (sensors) =>
  sensors.map(([name, sensor]) =>
    html(selector, { "data-sensor": name }, html("span", sensorName(name)), reading(sensor)),
  );

function describe(vessel, held, room) {
  if (!held) return "Disc: predicted colour. Ring: level. Touch a well for its contents.";
  const parts = Object.entries(held.contents_ul).map(([name, ul]) => `${volume(ul)} ${name}`);
  if (held.contents_mg) parts.push(masses(held.contents_mg));
  const doubt = held.suspect ? " (suspect: a pump drifted)" : "";
  const loose = held.undissolved?.length ? ` (${held.undissolved.join(", ")} may be undissolved)` : "";
  const words = [parts.join(" + ") || "empty", warmth(held, room)].filter(Boolean);
  return `${vessel}: ${words.join(", ")}${loose}${doubt}`;
}
