// A question to the station that is asked again when there is news: one at a time, with rests.

import { apart } from "./isolation.js";

const RETRY_MS = 5000;
/** It rests this many times as long as the answer took, so that a costly one is asked seldom. */
const REST = 4;

/** `keepUp(subject, news)` calls `ask(subject)` unless both are as they were at the last answer. */
export function enquiry(station, ask) {
  const state = { answer: null, problem: null, keepUp };
  let [answered, lastSubject, restsUntil, isAsking] = [null, null, 0, false];

  async function keepUp(subject, news) {
    const [key, about, began] = [JSON.stringify([subject, news]), JSON.stringify(subject), performance.now()];
    if (isAsking || key === answered || !station.isLive || (about === lastSubject && began < restsUntil)) return;
    [isAsking, lastSubject] = [true, about];
    try {
      [state.answer, state.problem, answered] = [await ask(subject), null, key];
      restsUntil = performance.now() + REST * (performance.now() - began);
    } catch (error) {
      [state.answer, state.problem, answered] = [null, error.message, null];
      restsUntil = performance.now() + RETRY_MS;
    }
    isAsking = false;
    apart(station.onChange);
  }
  return state;
}
