import { html } from "../dom.js";

/** It scrolls sideways where there is no room. A cell is text or elements. */
export const table = (name, headings, rows) =>
  html(
    ".table",
    { role: "group", "aria-label": name, tabindex: 0 },
    html(
      "table",
      html("thead", html("tr", headings.map((heading) => html("th", heading)))),
      html("tbody", rows.map((cells) => html("tr", cells.map((cell) => html("td", cell))))),
    ),
  );
