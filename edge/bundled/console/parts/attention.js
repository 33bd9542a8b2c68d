// Whatever waits for a person, each with the form that answers it.

import { approval, approvedInVain, files, suspended } from "../cards/oversight.js";
import { byHand, request, unknown } from "../cards/work.js";
import { html, keyedList } from "../dom.js";

const CARDS = { byHand, unknown, approval, approvedInVain, request, suspended, files };

const keysOf = (subjects) => subjects.filter(Boolean).map((key) => JSON.stringify(key));

const workByHand = (state) => state.all_by_hand.map((job) => ["byHand", job]);

/** A key for each card. It holds all that the card asks about, so a new question is a new card. */
export const needsAPerson = ({ state, records, approvedInVain }) =>
  keysOf([
    ...[...approvedInVain.keys()].map((id) => ["approvedInVain", id]),
    ...workByHand(state),
    ...records.unknown.map((id) => records.get(id) && ["unknown", id, state.doubts[id]]),
    ...records.awaitingApproval.map(({ id, violations }) => ["approval", id, violations]),
    ...state.requests.map((asked) => ["request", asked]),
    ...Object.entries(state.suspended).map((entry) => ["suspended", ...entry, state.suspended_after[entry[0]]]),
    (state.file_changes.length || state.edits.problem) && ["files", state.file_changes],
  ]);

export function attentionCard(station, key) {
  const [kind, ...subject] = JSON.parse(key);
  const [title, ...children] = CARDS[kind](station, ...subject);
  return html("section.panel.attention", { "aria-label": title }, html("h2", title), children);
}

/** For a job that asks for work by hand, so that it can be finished where it was begun. */
export function handCards(station, purpose) {
  const element = html(".hand-work");
  const cards = keyedList(element, (key) => attentionCard(station, key));
  const isOwn = ([, { id }]) => id.startsWith(`${purpose}-`);
  return { element, update: () => cards(keysOf(workByHand(station.state).filter(isOwn))) };
}
