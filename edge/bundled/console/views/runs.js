// The runs, and how the chosen one stands.

import { html, panel, redraw } from "../dom.js";
import { enquiry } from "../enquiry.js";
import { download, fetched } from "../files.js";
import { button } from "../forms.js";
import { progressChart } from "../parts/progress.js";
import { drawSamples, drawScores, drawTerms } from "../parts/run.js";
import { when } from "../words.js";

const PAGE = 20;
// A check or a renewal changes no record, so the view also looks this often.
const LOOK_MS = 10_000;
const FILES = { "report.html": "Report", "samples.csv": "Samples, CSV", "report.json": "Report, JSON", "trajectory.json": "Trajectory" };

const pathOf = (file, run) => `/reports/${file}?${new URLSearchParams({ run })}`;

export function runsView(station) {
  const list = enquiry(station, (before) => station.call("run.list", { limit: PAGE, before }));
  const look = enquiry(station, async (run) => JSON.parse(await (await fetched(station, pathOf("overview.json", run))).text()));
  const [menu, terms, files, scores, samples] = [html(".menu"), html(".terms"), html(".row"), html(".scores"), html("div")];
  const [chart, problem] = [progressChart(), html("p.warning")];
  const reported = [panel("Progress", chart.element), panel("Scores", scores), panel("Samples", samples)];
  const chosen = html(".run", { tabindex: 0 }, panel("Run", terms, problem, files), reported);
  const nothing = html("p.empty");
  let before = null;

  function update(part) {
    const { records, state } = station;
    const tick = Math.floor(Date.now() / LOOK_MS);
    const work = records.latest.map((each) => [each.id, each.status, each.observations.length, each.suspect]);
    list.keepUp(before, [state.runs, work[0], tick]);
    const { runs = [], next = null } = list.answer ?? {};
    const name = new URLSearchParams(part).get("run") ?? runs[0]?.run;
    const brief = runs.map(({ run, status, opened }) => ({ run, status, opened }));
    redraw(menu, [brief, name, before, next], () => [
      brief.map((run) => drawLink(run, run.run === name)),
      before && button("Latest", async () => (before = null)),
      next && button("Older", async () => (before = next)),
    ]);
    [chosen.hidden, nothing.hidden] = [name === undefined, name !== undefined];
    nothing.textContent = list.problem ?? (list.answer ? "No run has been opened. A coordinator or a person opens one with a task and a budget." : "");
    if (name === undefined) return;

    const listed = runs.find(({ run }) => run === name);
    look.keepUp(name, [listed?.status, listed?.max_samples, listed?.checks_used, work, state.runs.includes(name) && tick]);
    const report = look.answer?.run === name ? look.answer : null;
    redraw(terms, report ?? { ...listed, lease_left_s: null }, (run) => run.run && drawTerms(run));
    problem.textContent = look.problem ?? "";
    redraw(files, report && name, () => report && ["Download", Object.entries(FILES).map((file) => downloadButton(station, name, ...file))]);
    for (const each of reported) each.hidden = !report;
    if (!report) return;
    chart.update(report);
    redraw(scores, [report.scores, report.score_evidence, report.status], () => drawScores(report));
    redraw(samples, [report.samples, report.best], () => drawSamples(report));
  }
  return { element: html(".view.runs", menu, chosen, nothing), update };
}

const drawLink = ({ run, status, opened }, isChosen) =>
  html("a", { href: `#runs/${new URLSearchParams({ run })}`, "aria-current": isChosen && "page" }, run, html("small", `${status} · ${when(opened)}`));

const downloadButton = (station, run, file, words) =>
  button(words, () => download(station, pathOf(file, run), `${run.replace(/[^\w-]/g, "_")}-${file}`));
