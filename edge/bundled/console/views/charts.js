// Spectra, the pumps' drift, and the sensors' last few minutes.

import { html, keyedList, panel, redraw } from "../dom.js";
import { plot, rangeOf } from "../parts/chart.js";
import { isSwitch, reading, sensorName } from "../parts/gauges.js";
import { WINDOW_MS } from "../trends.js";
import { clock, duration, number, rgb } from "../words.js";

const SHOWN_SPECTRA = 6;
const LEAST_GAP_MS = 3000;

export function chartsView(station) {
  const { devices } = station.description;
  const pumps = Object.keys(station.state.calibration).filter((name) => /(pump|pipette)$/.test(devices[name].kind));
  const hasReader = Object.values(devices).some(({ kind }) => kind === "reader");
  const sensors = Object.entries(station.state.sensors);
  const charts = (keep, chart) => sensors.filter(([, each]) => keep(each)).map(([name]) => chart(station, name));
  const spectra = hasReader ? [spectraChart(station)] : [];
  const drifts = pumps.map((pump) => driftChart(station, pump));
  const analogue = charts((sensor) => !isSwitch(sensor), sensorChart);
  const switches = charts(isSwitch, switchStrip);
  const group = (title, selector, parts, ...more) =>
    parts.length > 0 && panel(title, html(selector, parts.map((part) => part.element)), more);
  const key = (kind, words) => html(`span.key.${kind}`, words);
  const legend = [key("weighing", "weighed"), key("sample", "from a sample's spectrum"), key("failed", "failed weighing")];
  const element = html(
    ".view.charts",
    group("Spectra: absorbance by wavelength, nm", ".grow", spectra),
    group("Drift: % from the expected volume, oldest first", ".multiples", drifts, html(".row", legend)),
    group("Sensors", ".multiples", analogue),
    group(`Switches: the last ${duration(WINDOW_MS / 1000)}`, ".strips", switches),
  );

  function update() {
    station.trends.follow();
    for (const part of [...spectra, ...drifts, ...analogue, ...switches]) part.update();
  }
  return { element, update };
}

function spectraChart({ trends }) {
  const [area, legend] = [html(".plot"), html(".row.legend")];
  const chosen = new Map();
  // Lightened, or a dark sample would be lost against the panel.
  const colour = ({ srgb }) => srgb && rgb(srgb.map((channel) => 70 + (channel * 185) / 255));
  const isShown = ({ seq }, index) => chosen.get(seq) ?? index < SHOWN_SPECTRA;
  const toggles = keyedList(legend, (seq) => {
    const spectrum = trends.spectra.find((each) => each.seq === seq);
    const onclick = ({ currentTarget }) => {
      chosen.set(seq, currentTarget.getAttribute("aria-pressed") !== "true");
      update();
    };
    const swatch = html("i.swatch", { style: { background: colour(spectrum) } });
    return html("button", { type: "button", onclick, title: clock(spectrum.time) }, swatch, spectrum.vessel);
  });

  function update() {
    toggles(trends.spectra.map(({ seq }) => seq)).forEach((toggle, index) =>
      toggle.setAttribute("aria-pressed", isShown(trends.spectra[index], index)),
    );
    const shown = trends.spectra.filter(isShown);
    if (!shown.length) return redraw(area, null, () => html("p.empty", "No spectrum to show."));
    const wavelengths = shown.flatMap(({ wavelengths_nm: nm }) => [nm[0], nm.at(-1)]);
    plot(area, {
      x: { range: [Math.min(...wavelengths), Math.max(...wavelengths)] },
      y: { range: rangeOf([0, ...shown.flatMap(({ absorbance }) => absorbance)], 0.2) },
      lines: shown.map((spectrum) => ({
        colour: colour(spectrum),
        points: spectrum.wavelengths_nm.map((nm, index) => [nm, spectrum.absorbance[index]]),
      })),
    });
  }
  return { element: html(".grow", area, legend), update };
}

function figure(name, draw) {
  const [value, area] = [html("span"), html(".plot")];
  const element = html("figure", html("figcaption", html("span", name), value), area);
  return { element, update: () => draw(value, area) };
}

function driftChart(station, pump) {
  return figure(pump, (value, area) => {
    const { status, reason } = station.state.calibration[pump];
    redraw(value, [status, reason], () =>
      html(`span.lamp.${status === "valid" ? "good" : "warn"}`, { title: reason }, `calibration ${status}`),
    );
    const points = station.trends.deliveries.get(pump) ?? [];
    const reach = 1.15 * Math.max(2, ...points.map(({ percent }) => Math.abs(percent)));
    plot(area, {
      x: { range: [-1, Math.max(points.length, 10)], ticks: [] },
      y: { range: [-reach, reach], label: (percent) => (percent > 0 ? "+" : "") + number(percent) },
      dots: points.map(({ percent, source }, index) => ({ x: index, y: percent, kind: source })),
    });
  });
}

/** `[minutes from now, value]`, broken wherever readings stopped coming. */
function recent({ trends, description }, name) {
  const gapMs = Math.max(LEAST_GAP_MS, 3000 * description.devices[name.split(".")[0]].poll_s);
  const now = trends.now;
  const readings = (trends.readings.get(name) ?? []).filter(([time]) => now - time <= WINDOW_MS);
  return readings.flatMap(([time, value], index) => {
    const minutes = (time - now) / 60_000;
    const followsGap = index > 0 && time - readings[index - 1][0] > gapMs;
    return [...(followsGap ? [[minutes, null]] : []), [minutes, value]];
  });
}

function sensorChart(station, name) {
  return figure(sensorName(name), (value, area) => {
    redraw(value, station.state.sensors[name], reading);
    const points = recent(station, name);
    plot(area, {
      x: { range: [-WINDOW_MS / 60_000, 0], label: (minutes) => (minutes ? `${number(minutes)} min` : "now") },
      y: { range: rangeOf(points.map(([, y]) => y), 2) },
      lines: [{ points }],
    });
  });
}

function switchStrip(station, name) {
  const [value, track] = [html("span"), html(".track")];
  const percent = (minutes) => Math.round(1000 + (1000 * 60_000 * minutes) / WINDOW_MS) / 10;

  function update() {
    redraw(value, station.state.sensors[name], reading);
    const spells = [];
    for (const [minutes, state] of recent(station, name)) {
      if (spells.length && state !== null) spells.at(-1).to = percent(minutes);
      if (spells.at(-1)?.state !== state) spells.push({ state, from: percent(minutes), to: percent(minutes) });
    }
    redraw(track, spells.filter(({ state }) => state !== null), (known) =>
      known.map(({ state, from, to }) =>
        html(state ? "i.on" : "i.off", { style: { left: `${from}%`, width: `${to - from}%` } }),
      ),
    );
  }
  return { element: html(".strip", html("span", sensorName(name)), track, value), update };
}
