// What the charts draw: sensor readings, the pumps' deliveries, and spectra.

import { ignoreLoss } from "./connection.js";

export const WINDOW_MS = 5 * 60_000;
const REPLAYED_EVENTS = 6000;
const RETRY_MS = 2000;
const MAX_DELIVERIES = 100;
const MAX_SPECTRA = 12;
const DELIVERY_EVENTS = ["calibrated", "check_passed", "drift_found", "charted"];

export class Trends {
  /** Sensor to `[time, value]`. A value is null unless it was good. */
  readings = new Map();
  /** Pump to `{percent, source}`: how far what it delivered was from what was expected. */
  deliveries = new Map();
  spectra = [];
  /** Device to the path of its latest calibration's certificate. */
  certificates = new Map();
  #station;
  #connection = null;
  #triedAt = 0;
  #loadedUntil = 0;
  #clockAheadMs = -Infinity;

  constructor(station) {
    this.#station = station;
  }

  /** By the station's clock, which a tablet's need not match. */
  get now() {
    return Date.now() + (Number.isFinite(this.#clockAheadMs) ? this.#clockAheadMs : 0);
  }

  /** A view that shows them calls this at each update. The past is large, so it is not fetched sooner. */
  follow() {
    if (this.#connection?.isClosed === false || !this.#station.isLive) return;
    if (Math.abs(Date.now() - this.#triedAt) < RETRY_MS) return;
    const connection = this.#station.connectBeside();
    [this.#connection, this.#triedAt] = [connection, Date.now()];
    this.#subscribe(connection, this.#station.state.journal.seq).catch((error) => {
      connection.close();
      ignoreLoss(error);
    });
  }

  async #subscribe(connection, seq) {
    await this.#load(connection, seq);
    connection.onEvent = (event) => this.#note(event);
    // Starting a little in the past gives the sensor charts something to show at once.
    const topics = ["observation", "station", "sensor"];
    await connection.call("events.subscribe", { topics, after: Math.max(0, seq - REPLAYED_EVENTS) });
  }

  /** Takes in the past, up to this sequence number. */
  async #load(connection, seq) {
    const history = (topic, event) =>
      connection.call("events.history", { topic, event, limit: 100, before: seq + 1 });
    const pages = await Promise.all([
      history("observation"),
      ...DELIVERY_EVENTS.map((event) => history("station", event)),
    ]);
    for (const known of [this.readings, this.deliveries, this.certificates]) known.clear();
    [this.spectra, this.#loadedUntil, this.#clockAheadMs] = [[], 0, -Infinity];
    const events = pages.flatMap((page) => page.events).sort((a, b) => a.seq - b.seq);
    for (const event of events) this.#note(event);
    this.#loadedUntil = seq;
  }

  #note({ seq, time, topic, data }) {
    if (topic === "sensor") return this.#noteReading(Date.parse(time), data);
    if (seq <= this.#loadedUntil) return;
    if (topic === "observation" && data.absorbance) {
      this.spectra = [{ seq, time, ...data }, ...this.spectra].slice(0, MAX_SPECTRA);
    }
    if (data.event === "calibrated") this.certificates.set(data.device, `/certificates/${seq}`);
    if (!DELIVERY_EVENTS.includes(data.event)) return;
    for (const [pump, ratio] of Object.entries(data.ratios ?? {})) {
      // The station leaves a sample off its own chart if it says too little about the pump.
      const { ratio: charted, samples } = data.charts[pump];
      if (samples && Math.abs(charted - ratio) < 1e-4) this.#noteDelivery(pump, ratio, "sample");
    }
    const source = data.event === "drift_found" || data.problem ? "failed" : "weighing";
    for (const level of data.evidence?.levels ?? []) {
      this.#noteDelivery(data.device, level.mean_ul / level.expected_ul, source);
    }
  }

  #noteReading(time, { sensor, value, quality }) {
    this.#clockAheadMs = Math.max(this.#clockAheadMs, time - Date.now());
    const points = this.readings.get(sensor) ?? [];
    points.push([time, quality === "good" ? value : null]);
    while (Math.abs(time - points[0][0]) > WINDOW_MS) points.shift();
    this.readings.set(sensor, points);
  }

  #noteDelivery(pump, ratio, source) {
    if (!Number.isFinite(ratio)) return;
    const points = [...(this.deliveries.get(pump) ?? []), { percent: (ratio - 1) * 100, source }];
    this.deliveries.set(pump, points.slice(-MAX_DELIVERIES));
  }
}
