// The views, of which one is shown at a time.

import { html, redraw, refresh } from "../dom.js";
import { isolated } from "../isolation.js";
import { needsAPerson } from "../parts/attention.js";
import { actionsView } from "./actions.js";
import { benchView } from "./bench.js";
import { chartsView } from "./charts.js";
import { jobsView } from "./jobs.js";
import { rulesView } from "./rules.js";
import { runsView } from "./runs.js";

const VIEWS = {
  bench: benchView,
  charts: chartsView,
  actions: actionsView,
  runs: runsView,
  jobs: jobsView,
  rules: rulesView,
};

/** Returns what brings `tabs` and `main` up to date. */
export function showViews(station, tabs, main) {
  let views = {};
  return () => {
    const [asked, part] = location.hash.slice(1).split("/");
    const shown = Object.hasOwn(VIEWS, asked) ? asked : "bench";
    const { devices, vessels, reagents, racks, sites, you } = station.description;
    // Views are kept, with whatever is typed in them, unless the station itself has changed.
    redraw(main, [devices, reagents, [vessels, racks, sites].map(Object.keys), you], () => {
      views = Object.fromEntries(Object.entries(VIEWS).map(([key, view]) => [key, isolated(() => view(station))]));
      return Object.values(views).map((view) => view.element);
    });
    for (const [key, view] of Object.entries(views)) view.element.hidden = key !== shown;
    views[shown].update(part);
    refresh(main);
    redraw(tabs, { shown, waiting: needsAPerson(station).length }, drawTabs);
  };
}

const drawTabs = ({ shown, waiting }) =>
  Object.keys(VIEWS).map((view) =>
    html(
      "a",
      { href: `#${view}`, "aria-current": view === shown && "page" },
      view,
      view === "actions" && waiting > 0 && html("span.badge", waiting),
    ),
  );
