// What waits for a person, and the timeline, beside the history.

import { html, keyedList, panel } from "../dom.js";
import { attentionCard, needsAPerson } from "../parts/attention.js";
import { historyList } from "../parts/history.js";
import { timeline } from "../parts/timeline.js";

export function actionsView(station) {
  const [waiting, lanes, past] = [html(".cards"), timeline(station), historyList(station)];
  const cards = keyedList(waiting, (key) => attentionCard(station, key));
  const now = html(".side", { tabindex: 0 }, waiting, panel("Timeline", lanes.element));

  function update(query) {
    cards(needsAPerson(station));
    lanes.update();
    past.update(query);
  }
  return { element: html(".view.actions", now, panel("History", past.element)), update };
}
