// An action that this page has started or released, followed to its end.

import { ConnectionLost, sleep } from "./connection.js";
import { Declined } from "./forms.js";

const OPEN = { queued: "Queued…", running: "Working…", waiting: "Waiting…" };
const RETRY_MS = 500;

export function newId(purpose) {
  const [high, low] = crypto.getRandomValues(new Uint32Array(2));
  return `${purpose}-${high.toString(36)}${low.toString(36)}`;
}

/** The final record. It outlasts a dropped link. `onNews` hears of each second that goes by. */
export async function ending(station, record, onNews = () => {}) {
  while (record.status in OPEN) {
    try {
      record = await station.call("action.wait", { id: record.id, timeout_s: 1 });
      if (record.status in OPEN) onNews(record);
    } catch (error) {
      if (station.isEnded || !(error instanceof ConnectionLost)) throw error;
      await sleep(RETRY_MS);
    }
  }
  return record;
}

/** Submits the steps and follows them. Throws unless they were all done. */
export async function perform(station, steps, say, id = newId("console")) {
  let isCancelled = false;
  const cancel = async () => {
    await station.call("action.cancel", { id, reason: "from the console" });
    isCancelled = true;
    tell();
  };
  const tell = ({ status, detail } = {}) => {
    if (isCancelled) say("Cancelling, as soon as it safely can. STOP halts it at once.");
    else say((status === "waiting" && detail) || OPEN[status], cancel);
  };
  const record = await ending(station, await station.call("action.submit", { id, steps }), tell);
  if (record.status !== "done") throw new Declined(record);
  if (isCancelled) throw new Error("It was all done before the cancel could take effect.");
  return record;
}
