// A press of STOP, from the touch until the station has confirmed it. It outlives the page.

import { ConnectionLost } from "./connection.js";
import { apart } from "./isolation.js";

const KEY = "unconfirmed stop";
// An older one, sent unasked, could end work that was begun since and knowingly.
const SENT_AFTER_A_RELOAD_MS = 120_000;

/** When STOP was last pressed in this browser, if no station has confirmed it. */
export const unconfirmedStopAt = () => Number(localStorage.getItem(KEY)) || null;

export class Stop {
  /** It was pressed at this time, and is being sent. */
  askedAt = null;
  /** It was pressed at this time, on a page that was closed before it got through. */
  lostAt = null;
  #station;
  #underWay = 0;

  constructor(station) {
    this.#station = station;
    const at = unconfirmedStopAt();
    if (at && Math.abs(Date.now() - at) < SENT_AFTER_A_RELOAD_MS) this.askedAt = at;
    else this.lostAt = at;
  }

  press() {
    [this.askedAt, this.lostAt] = [this.askedAt ?? Date.now(), null];
    this.#send();
    apart(() => localStorage.setItem(KEY, Date.now()));
  }

  /** Never gives up: the link calls this for as long as it lives. */
  keepTrying() {
    if (!this.askedAt || this.#underWay) return;
    this.#send();
    apart(() => localStorage.setItem(KEY, Date.now()));
  }

  dismiss() {
    this.askedAt = this.lostAt = null;
    localStorage.removeItem(KEY);
  }

  async #send() {
    const call = (method, params) => this.#station.call(method, params);
    this.#underWay++;
    try {
      // A station that answers with an error, as for a full disk, may have stopped all the same.
      const { mode } = await call("station.stop", { reason: "STOP was pressed on the console" })
        .catch(() => call("station.state"));
      if (mode === "stopped") this.dismiss();
    } catch (error) {
      if (!(error instanceof ConnectionLost)) reportError(error);
    }
    this.#underWay--;
  }
}
