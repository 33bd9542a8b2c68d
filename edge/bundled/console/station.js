// The console's picture of the station, and the link that keeps it fresh.
// The link carries only the state, STOP and what must not overtake STOP. All else goes beside it.

import { Connection, ignoreLoss, isRefused, sleep } from "./connection.js";
import { Drafts } from "./drafts.js";
import { apart } from "./isolation.js";
import { Records } from "./records.js";
import { Stop } from "./stop.js";
import { Trends } from "./trends.js";

const POLL_MS = 400;
const RETRY_MS = 1000;
const STALE_MS = 2500;
const GIVE_UP_MS = 10_000;
const ON_THE_LINK = /^(station\.|action\.(submit|approve|confirm)$)/;

export class Station {
  /** These three change together, so that none is ever drawn with an older one of the others. */
  description = null;
  state = null;
  /** What commissioning has still to do. */
  jobs = [];
  records = new Records(this);
  drafts = new Drafts(this);
  trends = new Trends(this);
  stop = new Stop(this);
  /** By id, the records of what was approved on this page, and then was not done. */
  approvedInVain = new Map();
  onChange = () => {};
  onRefused = () => {};
  #link = null;
  #forRecords = null;
  #beside = new Set();
  #polling = Promise.resolve();
  #heardAt = 0;
  #openedAt = 0;
  #described = null;
  #jobsFor = null;
  #stationEvents = 0;
  isEnded = false;

  constructor(token) {
    this.token = token;
  }

  // The wall clock, because the monotonic one stands still while a tablet sleeps.
  get silentMs() {
    return Math.abs(Date.now() - this.#heardAt);
  }

  get isLive() {
    return !this.#link?.isClosed && this.silentMs < STALE_MS;
  }

  get role() {
    return this.description.you.role;
  }

  call(method, params) {
    return (ON_THE_LINK.test(method) ? this.#link : this.#forRecords).call(method, params);
  }

  /** A connection for what is bulky. It is closed when the link is. */
  connectBeside() {
    for (const old of this.#beside) if (old.isClosed) this.#beside.delete(old);
    const connection = new Connection(this.token);
    this.#beside.add(connection);
    return connection;
  }

  /** Ends when the picture is from later than this call. */
  refresh({ mayKeepJobs = false } = {}) {
    const poll = () => this.#poll(mayKeepJobs);
    this.#polling = this.#polling.then(poll, poll);
    return this.#polling;
  }

  async run() {
    const watch = setInterval(() => this.#watch(), POLL_MS);
    while (!this.isEnded) {
      await this.#follow().catch((error) => apart(() => ignoreLoss(error)));
      this.#close();
      apart(this.onChange);
      const isRefusedNow = !this.isEnded && (await isRefused(this.token));
      if (isRefusedNow && !this.isEnded) apart(this.onRefused);
      await sleep(RETRY_MS);
    }
    clearInterval(watch);
  }

  end() {
    this.isEnded = true;
    this.onChange = () => {};
    this.#close();
  }

  #close() {
    for (const connection of [this.#link, ...this.#beside]) connection.close();
  }

  #watch() {
    if (this.isEnded) return;
    this.stop.keepTrying();
    if (!this.isLive || this.stop.askedAt) apart(this.onChange);
    // A pulled cable closes nothing. A hidden page is silent only because its timers are slowed.
    const waitedMs = Math.min(this.silentMs, Date.now() - this.#openedAt);
    if (waitedMs > GIVE_UP_MS && (!document.hidden || this.stop.askedAt)) this.#link.close();
  }

  async #follow() {
    this.#link = new Connection(this.token);
    this.#openedAt = Date.now();
    this.#heardAt = Math.min(this.#heardAt, Date.now() - STALE_MS);
    this.#described = this.#jobsFor = null;
    this.stop.keepTrying();
    for (;;) {
      await this.refresh({ mayKeepJobs: true });
      await sleep(POLL_MS);
    }
  }

  /** News that the jobs have changed comes on another connection, so it can be later than a form's answer. */
  async #poll(mayKeepJobs) {
    const eventsSeen = this.#stationEvents;
    const state = await this.call("station.state");
    const heardAt = Date.now();
    const described = JSON.stringify([state.rules, state.offsets_mm, state.sites, state.lids]);
    const statuses = Object.values(state.calibration).map(({ status }) => status);
    const jobsFor = JSON.stringify([described, state.mode, state.unhomed, statuses, state.racks, eventsSeen]);
    const [description, { jobs }] = await Promise.all([
      described === this.#described ? this.description : this.call("station.describe"),
      mayKeepJobs && jobsFor === this.#jobsFor ? this : this.call("station.commissioning"),
    ]);
    Object.assign(this, { state, description, jobs });
    [this.#described, this.#jobsFor, this.#heardAt] = [described, jobsFor, heardAt];
    apart(() => this.#followRecords());
    apart(this.onChange);
  }

  #followRecords() {
    if (this.#link.isClosed) return;
    if (!this.#forRecords || this.#forRecords.isClosed) {
      this.#forRecords = this.connectBeside();
      this.#forRecords.onEvent = ({ topic, data }) => {
        if (topic === "station") this.#stationEvents++;
        if (data.id) this.records.touch(data.id);
      };
      const topics = ["action", "observation", "station"];
      this.call("events.subscribe", { topics, after: this.state.journal.seq }).catch(ignoreLoss);
      this.records.forget();
    }
    this.records.catchUp().then(() => apart(this.onChange), ignoreLoss);
  }
}
