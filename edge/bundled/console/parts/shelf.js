// Vials, flasks and beakers from the side, for a station that may have no deck to draw.

import { html, keyedList, redraw } from "../dom.js";
import { rgb, volume, warmth } from "../words.js";
import { historyOf } from "./history.js";
import { doubtsOf, holdOn, isEmpty, lidOn, looks, lotsOf, parts } from "./vessel.js";

export function shelf(station, names) {
  const element = html("ul.shelf", { tabindex: 0 });
  const cards = keyedList(element, (name) => html("li", { "data-card": name }))(names);

  function update() {
    const { state, description } = station;
    names.forEach((name, index) => {
      const held = state.vessels[name];
      const tags = { lid: lidOn(name, state), warm: warmth(held, state.room_celsius), held: holdOn(name, station) };
      const look = looks(name, state);
      redraw(cards[index], [{ ...held, celsius: null }, look, tags], () => drawCard(name, description.vessels[name], held, look, tags));
    });
  }
  return { element, update };
}

function drawCard(name, { capacity_ul: capacity }, held, look, tags) {
  const level = (selector, ul, style) => html(selector, { style: { height: `${Math.min(100, (100 * ul) / capacity)}%`, ...style } });
  const [low, high] = look.ul;
  return [
    html(
      ".vial",
      { "data-lid": tags.lid || null },
      level("i.uncertain", high),
      level("i", low, look.srgb && { background: rgb(look.srgb) }),
      look.hasSolid && html("i.sediment"),
    ),
    html(
      "div",
      html("a", { href: historyOf({ text: name }), title: "Its history" }, name),
      html("p.note", isEmpty(held) ? "empty" : `${volume(look.ul)} of ${volume([capacity, capacity])}`),
      html(".row.tags", Object.entries(tags).map(([kind, words]) => words && html(`span.chip.${kind}`, words))),
      html("p", parts(held).join(" + ")),
      look.hasSolid && html("p.note", `${held.undissolved.join(", ")} may be undissolved`),
      lotsOf(held) && html("p.note", `Lots: ${lotsOf(held)}`),
      doubtsOf(held).map((doubt) => html("p.warning", doubt)),
    ),
  ];
}
