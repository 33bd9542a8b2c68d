// The technician's jobs. Each is `{title, about, body, update, isWide}`, or false if the station
// has nothing for it to work on.

import { html, panel } from "../dom.js";
import { isolated } from "../isolation.js";
import { calibrate } from "../jobs/calibrate.js";
import { corners } from "../jobs/corners.js";
import { lids, moveLabware, newPlate, tips } from "../jobs/labware.js";
import { prime, tubing } from "../jobs/lines.js";
import { jog, teach } from "../jobs/motion.js";
import { commission, reset } from "../jobs/start.js";
import { refill, weighIn } from "../jobs/vessels.js";
import { deck, hasDeck, headPosition } from "../parts/deck.js";

const JOBS = {
  commission, reset, refill, weigh: weighIn, plate: newPlate, tips, labware: moveLabware, lids,
  calibrate, prime, tubing, jog, teach, corners,
};

export function jobsView(station) {
  const jobs = Object.entries(JOBS)
    .map(([key, make]) => ({ key, ...make(station) }))
    .filter(({ title }) => title)
    .map((job) => ({
      ...job,
      link: html("a", { href: `#jobs/${job.key}` }, job.title),
      element: panel(job.title, html("p.about", job.about), job.body),
    }));
  // A fault in the drawing must not take Reset with it.
  const map = hasDeck(station.description) && isolated(() => deck(station));
  const position = html("p.caption.figures", { hidden: !station.description.workspace.travel_mm });
  const beside = map && panel("Deck", map.element, position);
  const menu = html(".menu", jobs.map(({ link }) => link));

  function update(part) {
    const shown = jobs.find(({ key }) => key === part) ?? jobs[0];
    for (const job of jobs) {
      job.element.hidden = job !== shown;
      job.link.ariaCurrent = job === shown ? "page" : null;
    }
    shown.update?.();
    if (!map) return;
    beside.hidden = Boolean(shown.isWide);
    position.textContent = headPosition(station.state);
    map.update();
  }
  const work = html(".work", jobs.map(({ element }) => element), beside);
  return { element: html(".view.jobs", menu, work), update };
}
