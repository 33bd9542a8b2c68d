// A plain text area, laid over a backdrop that has the line numbers and a note at the end of some lines.

import { html, redraw } from "../dom.js";
import { colourZoneInLine } from "./colour-zone.js";

export function editor(label, onInput) {
  const area = html("textarea", {
    "aria-label": label,
    wrap: "off",
    spellcheck: "false",
    autocapitalize: "off",
    autocorrect: "off",
    oninput: onInput,
  });
  const backdrop = html(".backdrop", { "aria-hidden": "true" });
  const element = html(".editor", html(".sheet", backdrop, area));

  /** Each of `mistakes` is `{line, words}`, and each of `colours` is `{line, zone}`. */
  function mark(mistakes, colours) {
    const drawLine = (text, index) => {
      const [mistake, colour] = [mistakes, colours].map((notes) => notes.find(({ line }) => line === index + 1));
      return html(
        mistake ? ".line.wrong" : ".line",
        html("span.number", index + 1),
        html("span.ghost", text),
        // The last line of a message is its advice, and there is room for one line.
        mistake && html("span.problem", mistake.words.split("\n").at(-1)),
        colour && colourZoneInLine(colour.zone),
      );
    };
    redraw(backdrop, [area.value, mistakes, colours], () => area.value.split("\n").map(drawLine));
  }

  function goTo(line) {
    const start = area.value.split("\n").slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    area.focus({ preventScroll: true });
    area.setSelectionRange(start, start);
    backdrop.children[line - 1]?.firstChild.scrollIntoView({ block: "center" });
  }
  return { element, area, mark, goTo };
}
