// What the deck's drawings are made of, in millimetres. SVG's y runs down, so every y is negated.

import { svg } from "../dom.js";

export const span = ([low, high]) => high - low;

export const middle = ({ x, y }) => [(x[0] + x[1]) / 2, (y[0] + y[1]) / 2];

export const around = ([x, y], [width, depth]) => ({ x: [x - width / 2, x + width / 2], y: [y - depth / 2, y + depth / 2] });

export const overlap = (a, b) => a.x[0] < b.x[1] && b.x[0] < a.x[1] && a.y[0] < b.y[1] && b.y[0] < a.y[1];

export function extent(boxes) {
  const range = (axis) => {
    const ends = boxes.flatMap((each) => each[axis]);
    return [Math.min(...ends), Math.max(...ends)];
  };
  return { x: range("x"), y: range("y") };
}

export const box = (selector, { x, y }, margin = 0, attributes = {}) =>
  svg(selector, {
    x: x[0] - margin,
    y: -y[1] - margin,
    width: span(x) + 2 * margin,
    height: span(y) + 2 * margin,
    rx: 1.5,
    ...attributes,
  });

export const text = (selector, x, y, words) => svg(selector, { x, y: -y }, words);

/**
 * Fits `view` into the picture, with margins in pixels, and returns the millimetres to a pixel.
 * Text is sized by that, so that it is as large on a tablet as on a wall.
 */
export function fit(picture, view, { left, right, top, bottom }) {
  const { clientWidth: width, clientHeight: height } = picture.parentElement;
  const room = (pixels) => Math.max(pixels, 100);
  const px = Math.max(span(view.x) / room(width - left - right), span(view.y) / room(height - top - bottom));
  const size = [span(view.x) + (left + right) * px, span(view.y) + (top + bottom) * px];
  picture.setAttribute("viewBox", [view.x[0] - left * px, -view.y[1] - top * px, ...size]);
  picture.style.setProperty("--px", `${px}px`);
  return px;
}
