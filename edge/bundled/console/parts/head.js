// The head on the deck, and any labware that is on its way between two sites.

import { svg } from "../dom.js";
import { box, middle } from "./shapes.js";

const point = (position) => `${position.map((mm, axis) => `${"XYZ"[axis]} ${mm.toFixed(2)}`).join("   ")} mm`;

export function headPosition({ gantry_mm: position, head_move: move }) {
  if (move) return move.from_mm ? `Moving to ${point(move.to_mm)}` : "Homing";
  return position ? point(position) : "Head position unknown";
}

/** No device reports where it is in mid-move, so that is worked out from the time. */
export function whereHeadIs({ gantry_mm: position, head_move: move }) {
  if (!move) return position;
  if (!move.from_mm) return null;
  const share = move.duration_s ? Math.min(1, move.elapsed_s / move.duration_s) : 1;
  return move.from_mm.map((mm, axis) => mm + share * (move.to_mm[axis] - mm));
}

export function drawHead(state, view, { devices, workspace }) {
  const position = whereHeadIs(state);
  if (!position) return null;
  const [[x, y], move] = [position, state.head_move];
  const gantry = Object.values(devices).find(({ kind }) => kind === "gantry");
  const nozzle = ([name, [dx, dy]]) => {
    const { channels, pitch_mm: pitch } = gantry.nozzles[name];
    const pipette = Object.keys(devices).find((each) => devices[each].kind === "pipette" && devices[each].nozzle === name);
    const tip = state.devices[pipette]?.tip ?? "none";
    return Array.from({ length: channels }, (_, channel) =>
      svg("circle", { "data-tip": tip, cx: dx, cy: channel * pitch - dy, r: tip === "none" ? 1.3 : 3 }),
    );
  };
  return [
    move
      ? svg("g.route", line(move.from_mm, move.to_mm), svg("circle", { cx: move.to_mm[0], cy: -move.to_mm[1], r: 3 }))
      : svg("path.crosshair", { d: `M${view.x[0]} ${-y}H${view.x[1]}M${x} ${-view.y[0]}V${-view.y[1]}` }),
    svg(
      move ? "g.head.moving" : "g.head",
      { transform: `translate(${x} ${-y})` },
      box("rect", gantry.body_mm),
      Object.entries(workspace.nozzles_mm).map(nozzle),
    ),
  ];
}

const line = (from, to) => svg("path", { d: `M${from[0]} ${-from[1]}L${to[0]} ${-to[1]}` });

/** `sites` are boxes. Either end may be off the deck. */
export function drawCarry({ labware, from, to }, sites) {
  const [source, target] = [sites[from], sites[to]];
  return svg(
    "g.carry",
    { "data-carried": labware },
    [source, target].map((site) => site && box("rect", site)),
    source && target && line(middle(source), middle(target)),
    target && svg("circle", { cx: middle(target)[0], cy: -middle(target)[1], r: 5 }),
  );
}

export const carrying = ({ labware, from, to, by_hand: byHand }) =>
  `${labware} ${byHand ? "is to be carried by hand" : "is being carried"}${from ? ` from site ${from}` : ""} to site ${to}`;
