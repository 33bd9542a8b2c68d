// A run's measurements in order: their distance from its target, or else what it measured last.

import { html, redraw } from "../dom.js";
import { label } from "../words.js";
import { plot, rangeOf } from "./chart.js";
import { numbersOf } from "./results.js";
import { isOfColour, isSound } from "./run.js";

const MOST_TICKS = 8;

export function progressChart() {
  const [caption, area] = [html("p.note"), html(".plot")];

  function update({ samples, target, finish }) {
    const measured = samples.flatMap((sample) => sample.measurements.map((each) => ({ ...each, isSound: each.counts && isSound(sample) })));
    const [name] = measured.toReversed().flatMap(({ results }) => numbersOf(results));
    const valueOf = (each) => (target ? each.distance : name ? each.results[name] : each.results.lab?.[0]);
    const dots = measured
      .filter((each) => valueOf(each) != null)
      .map((each, index) => ({ x: index + 1, y: valueOf(each), kind: each.isSound ? "sample" : "failed" }));
    redraw(caption, [target, name, finish, dots.length > 0], () => dots.length > 0 && drawCaption(target, name, finish));
    if (!dots.length) return redraw(area, null, () => html("p.empty", "Nothing has been measured."));
    const [last, within] = [Math.max(dots.length, 4), finish?.within];
    const every = Math.ceil(last / MOST_TICKS);
    const goal = within != null && { points: [[0.5, within], [last + 0.5, within]], colour: "var(--good)" };
    const [low, high] = rangeOf([...(target ? [0, within] : []), ...dots.map(({ y }) => y)], Math.abs(dots[0].y) / 10 || 1);
    plot(area, {
      x: { range: [0.5, last + 0.5], ticks: Array.from({ length: last / every }, (_, index) => (index + 1) * every) },
      y: { range: [target ? 0 : low, high] },
      lines: [target && { points: bestSoFar(dots) }, goal].filter(Boolean),
      dots,
    });
  }
  return { element: html(".grow", area, caption), update };
}

function bestSoFar(dots) {
  let best = null;
  return dots.flatMap(({ x, y, kind }) => {
    const before = best;
    if (kind === "sample") best = Math.min(best ?? y, y);
    return [[x, before], [x, best]];
  });
}

function drawCaption(target, name, finish) {
  const what = target ? `${isOfColour(target) ? "ΔE" : "distance"} from the target` : label(name ?? "lightness");
  const lines = target ? `The blue line is the best so far${finish?.within == null ? "" : ", and the green one is near enough"}. ` : "";
  return `Each measurement's ${what}. ${lines}A red dot does not count.`;
}
