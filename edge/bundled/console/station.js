// The console's picture of the station, and the connection that keeps it fresh.

import { Connection, ConnectionLost, isRefused, sleep } from "./connection.js";
import { Drafts } from "./drafts.js";
import { apart } from "./isolation.js";
import { Records } from "./records.js";
import { Trends } from "./trends.js";

const POLL_MS = 400;
const RETRY_MS = 1000;
const STALE_MS = 2500;
const GIVE_UP_MS = 10_000;
const REPLAYED_EVENTS = 6000;

export class Station {
  description = null;
  state = null;
  /** What commissioning has still to do. */
  jobs = [];
  records = new Records(this);
  drafts = new Drafts(this);
  trends = new Trends(this);
  /** STOP was pressed at this time, and the station has not confirmed it. */
  stopAskedAt = null;
  onChange = () => {};
  onRefused = () => {};
  #connection = null;
  #heardAt = 0;
  #openedAt = 0;
  #described = null;
  #jobsFor = null;
  #isEnded = false;

  constructor(token) {
    this.token = token;
  }

  // The wall clock, because the monotonic one stands still while a tablet sleeps.
  get silentMs() {
    return Math.abs(Date.now() - this.#heardAt);
  }

  get isLive() {
    return !this.#connection?.isClosed && this.silentMs < STALE_MS;
  }

  get role() {
    return this.description.you.role;
  }

  call(method, params) {
    return this.#connection.call(method, params);
  }

  /** Never gives up: a stop that is not confirmed is sent again on the next connection. */
  async stop() {
    this.stopAskedAt ??= Date.now();
    try {
      await this.call("station.stop", { reason: "STOP was pressed on the console" });
      this.stopAskedAt = null;
    } catch (error) {
      if (!(error instanceof ConnectionLost)) throw error;
    }
  }

  async run() {
    const watch = setInterval(() => this.#watch(), POLL_MS);
    while (!this.#isEnded) {
      try {
        await this.#follow();
      } catch (error) {
        if (!(error instanceof ConnectionLost)) reportError(error);
      }
      this.#connection.close();
      apart(this.onChange);
      const isRefusedNow = !this.#isEnded && (await isRefused(this.token));
      if (isRefusedNow && !this.#isEnded) this.onRefused();
      await sleep(RETRY_MS);
    }
    clearInterval(watch);
  }

  end() {
    this.#isEnded = true;
    this.onChange = () => {};
    this.#connection.close();
  }

  #watch() {
    if (!this.isLive || this.stopAskedAt) apart(this.onChange);
    // A pulled cable closes nothing. A hidden page is silent only because its timers are slowed.
    const waitedMs = Math.min(this.silentMs, Date.now() - this.#openedAt);
    if (waitedMs > GIVE_UP_MS && !document.hidden) this.#connection.close();
  }

  async #follow() {
    this.#connection = new Connection(this.token);
    this.#openedAt = Date.now();
    this.#heardAt = Math.min(this.#heardAt, Date.now() - STALE_MS);
    this.#described = this.#jobsFor = null;
    if (this.stopAskedAt) await this.stop();
    await this.#poll();
    await this.#subscribe();
    for (;;) {
      await this.#poll();
      await sleep(POLL_MS);
    }
  }

  async #poll() {
    const state = await this.call("station.state");
    const heardAt = Date.now();
    const described = JSON.stringify([state.rules, state.offsets_mm, state.sites, state.lids]);
    if (described !== this.#described) this.description = await this.call("station.describe");
    const statuses = Object.values(state.calibration).map(({ status }) => status);
    const jobsFor = JSON.stringify([described, state.mode, state.unhomed, statuses]);
    const areJobsOld = jobsFor !== this.#jobsFor;
    [this.#described, this.#jobsFor] = [described, jobsFor];
    if (areJobsOld) this.jobs = (await this.call("station.commissioning")).jobs;
    [this.state, this.#heardAt] = [state, heardAt];
    apart(this.onChange);
    this.records.catchUp().then(() => apart(this.onChange), ignoreLoss);
  }

  async #subscribe() {
    const newest = this.state.journal.seq;
    this.records.forget();
    await this.trends.load(newest);
    this.#connection.onEvent = (event) => {
      this.trends.note(event);
      if (event.topic === "sensor" || event.seq <= newest) return;
      if (event.data.id) this.records.touch(event.data.id);
      if (event.topic === "station") this.#jobsFor = null;
    };
    // Starting a little in the past gives the sensor charts something to show at once.
    const topics = ["action", "observation", "station", "sensor"];
    await this.call("events.subscribe", { topics, after: Math.max(0, newest - REPLAYED_EVENTS) });
  }
}

function ignoreLoss(error) {
  if (!(error instanceof ConnectionLost)) throw error;
}
