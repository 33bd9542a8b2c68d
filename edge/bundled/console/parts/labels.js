// Puts each name on the deck where it hides nothing else.

import { around, middle, overlap, span } from "./shapes.js";

const [LINE_PX, GAP_PX] = [15, 2];
const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/** In millimetres, at `px` millimetres to a pixel. */
export function sizeOf(lines, px) {
  ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  const width = Math.max(...lines.map((line) => ruler.measureText(line).width));
  return [(width + GAP_PX) * px, lines.length * LINE_PX * px];
}

/** The middle of each of the lines that fill this box. */
export const linesIn = (spot, lines) =>
  lines.map((words, index) => [middle(spot)[0], spot.y[1] - ((index + 0.5) * span(spot.y)) / lines.length, words]);

/**
 * Returns `place(lines, thing)`, which gives a box for a label of that thing, or undefined if there
 * is no room. It goes beside the thing if that is clear of the `others`, and else on top of it.
 */
export function labeller(view, others, px) {
  const taken = [];
  const isInView = ({ x, y }) => x[0] >= view.x[0] && x[1] <= view.x[1] && y[0] >= view.y[0] && y[1] <= view.y[1];
  const isFree = (spot) => !taken.some((other) => overlap(spot, other));

  return (lines, thing, { isOnTop = false } = {}) => {
    const size = sizeOf(lines, px);
    const [x, y] = middle(thing);
    const [dx, dy] = [span(thing.x) + size[0], span(thing.y) + size[1]].map((mm) => mm / 2 + GAP_PX * px);
    const inView = Math.min(Math.max(x, view.x[0] + size[0] / 2), view.x[1] - size[0] / 2);
    const beside = [[inView, y - dy], [inView, y + dy], [x + dx, y], [x - dx, y]].map((at) => around(at, size));
    const clear = beside.filter((spot) => isInView(spot) && !others.some((other) => overlap(spot, other)));
    const upon = [thing.y[0] + size[1] / 2, y, thing.y[1] - size[1] / 2].map((row) => around([inView, row], size));
    const spot = [...(isOnTop ? [] : clear), ...upon].find(isFree);
    if (spot) taken.push(spot);
    return spot;
  };
}
