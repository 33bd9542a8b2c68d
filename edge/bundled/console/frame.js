// What is always in view: the mode, what to do next, the guard and STOP.
// The console has no modal dialog, since one would put STOP out of reach.

import { advice, isReady } from "./advice.js";
import { html, redraw } from "./dom.js";
import { isolated } from "./isolation.js";
import { duration, sentence } from "./words.js";

const STOP_PATIENCE_MS = 1000;
const GUARD_WORDS = { armed: "Armed", tripped: "Tripped", offline: "Offline", absent: "None" };

export function frame(station) {
  const mode = html(".mode", { role: "status", "aria-label": "Mode" });
  const guard = html(".guard", { role: "status", "aria-label": "Guard" });
  const [message, lost] = [isolated(() => messageOf(station)), html(".lost", { role: "alert" })];
  // A finger that slides off the button, or rests on it, has still stopped the station.
  const onpointerdown = () => station.stop.press();
  const onclick = (event) => event.detail === 0 && station.stop.press();
  const stop = html("button.stop", { type: "button", onpointerdown, onclick }, "STOP");
  const element = html("header", mode, html(".message", message.element), guard, stop, lost);

  function update() {
    const { state, isLive } = station;
    const word = isLive ? modeOf(station) : state ? "no link" : "connecting";
    element.dataset.mode = isUnconfirmed(station) ? "no link" : word;
    document.title = `${word.toUpperCase()} · ${state?.station ?? "stationd"}`;
    redraw(mode, word, () => word);
    message.update();
    redraw(lost, station.stop.lostAt, (at) => at && [
      html("p", lostStop(at), " If the bench must stop, press STOP again."),
      html("button", { type: "button", onclick: () => station.stop.dismiss() }, "Dismiss"),
    ]);
    const status = isLive ? state.guard : { status: "unknown" };
    guard.dataset.status = status.status;
    redraw(guard, [status.status, guardDetail(status)], ([name, detail]) => [
      html("small", "Guard"),
      html("strong", GUARD_WORDS[name] ?? sentence(name)),
      html("span", { title: detail }, detail),
    ]);
  }
  return { element, update };
}

export const lostStop = (at) =>
  `STOP was pressed here, and the station never confirmed it. It was last tried ${new Date(at).toLocaleString()}.`;

const modeOf = (station) =>
  station.state.mode === "ready" && !isReady(station) ? "not ready" : station.state.mode;

const isUnconfirmed = ({ stop }) => Date.now() - (stop.askedAt ?? Infinity) > STOP_PATIENCE_MS;

function messageOf(station) {
  const element = html(".said", { role: "alert" });
  const update = () => {
    const said = isUnconfirmed(station) ? UNCONFIRMED : station.isLive ? advice(station) : silence(station);
    redraw(element, [said, station.description?.you], () => drawMessage(said, station));
  };
  return { element, update };
}

const UNCONFIRMED = {
  headline: "STOP HAS NOT BEEN CONFIRMED",
  next: "Press the e-stop on the bench. The console keeps trying.",
};

function silence({ state, silentMs }) {
  if (!state) return { headline: "The station has not answered yet" };
  return {
    headline: `Connection lost: nothing here is live. Last heard ${duration(silentMs / 1000)} ago.`,
    next: "The bench may still be moving. To stop it, press its e-stop.",
  };
}

function drawMessage({ headline, next, button }, station) {
  const isMine = button && button.role === station.role;
  const who = button && !isMine ? `Next, for a ${button.role.replace("_", " ")}` : "Next";
  return [
    html(
      ".words",
      html("p.headline", { title: headline }, headline),
      next && html("p.next", { title: next }, html("b", `${who}: `), next),
    ),
    isMine && html("a.button.primary", { href: button.href }, `${button.label}…`),
  ];
}

function guardDetail({ status, cause }) {
  if (status === "absent") return "Unguarded station";
  return status === "armed" ? "Power is on" : sentence(cause ?? "");
}
