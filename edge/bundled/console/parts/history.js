// The feed: live, or a page of what a search of the whole journal finds.

import { html, redraw } from "../dom.js";
import { field, select, textInput } from "../forms.js";
import { PAGE } from "../records.js";
import { moment } from "../words.js";
import { feed } from "./record.js";

const TYPING_MS = 300;
const PAST_THE_LIVE = Symbol("the page after the live one");
const KINDS = {
  actions: "Actions",
  refused: "Refusals",
  failed: "Failed, unknown or cancelled",
  suspect: "Suspect actions",
  approved: "Approved actions",
  changes: "Changes and who made them",
  "": "Everything",
};

/** The address of the history, searched for `text` or for `only` one kind. */
export const historyOf = (query) => `#actions/${new URLSearchParams(query)}`;

function startOfDay(date, daysLater) {
  if (!date) return null;
  const start = new Date(`${date}T00:00`);
  start.setDate(start.getDate() + daysLater);
  return start.toJSON();
}

export function historyList(station) {
  const text = textInput({ type: "search", maxlength: 200, placeholder: "Vessel, lot, name…" });
  const only = select(Object.entries(KINDS));
  const [since, until] = [0, 1].map(() => html("input", { type: "date", max: "9998-12-31" }));
  const [list, note] = [feed(station), html("p.note", { role: "status" })];
  const pager = (words, onclick) => html("button", { type: "button", onclick }, words);
  const latest = pager("Latest", () => turnTo([]));
  const newer = pager("Newer", () => turnTo(cursors.slice(0, -1)));
  const older = pager("Older", () => turnTo([...cursors, page?.next ?? PAST_THE_LIVE]));
  const oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => turnTo([]), TYPING_MS);
  };
  const filters = html(".row.filters", { oninput }, field("Search", text), field("Show", only), field("From", since), field("To", until));
  const element = html(".history", filters, list.element, html(".row.paging", note, latest, newer, older));
  /** Where each page after the first begins. `page` is null while the list is live. */
  let [cursors, page, typing] = [[], null, null];

  async function turnTo(wanted) {
    const query = { text: text.value.trim(), only: only.value || null, since: startOfDay(since.value, 0), until: startOfDay(until.value, 1) };
    const isLive = !wanted.length && !query.text && query.only === "actions" && !query.since && !query.until;
    const mine = isLive ? null : { entries: [], next: null, isSearching: true };
    [cursors, page] = [wanted, mine];
    draw();
    list.element.scrollTop = 0;
    if (!mine) return;
    filters.scrollIntoView({ block: "nearest" });
    try {
      if (wanted.at(-1) === PAST_THE_LIVE) wanted[wanted.length - 1] = await pastTheLive(station);
      if (wanted.at(-1) !== null) await search(mine, query, wanted.at(-1));
    } catch (error) {
      mine.problem = error.message;
    }
    mine.isSearching = false;
    draw();
  }

  /** One answer covers only so much of the journal, so it asks until the page is full. */
  async function search(mine, query, before) {
    do {
      const found = await station.call("history.search", { ...query, before, limit: PAGE - mine.entries.length });
      mine.entries.push(...found.entries.map((entry) => entry.action ?? entry));
      [before, mine.next, mine.searchedTo] = [found.next, found.next, found.searched_to];
      draw();
    } while (page === mine && mine.searchedTo && mine.entries.length < PAGE);
  }

  function draw() {
    list.show(page?.entries ?? station.records.latest);
    list.element.classList.toggle("searched", page !== null);
    redraw(note, page ? describe(page, cursors.length + 1) : "Live", (words) => words);
    latest.hidden = newer.hidden = !cursors.length;
    older.disabled = page ? page.isSearching || page.next === null : !station.records.latest.length;
  }

  /** `query` is from the address, as `historyOf` made it. It is taken out once it is in the form. */
  function update(query) {
    if (query) {
      history.replaceState(null, "", "#actions");
      const asked = new URLSearchParams(query);
      [text.value, only.value, since.value, until.value] = [asked.get("text") ?? "", asked.get("only") ?? "", "", ""];
      turnTo([]);
    }
    draw();
  }
  return { element, update };
}

/** Where the first action that the live list does not show is, or null if it shows them all. */
async function pastTheLive(station) {
  const shown = station.records.latest;
  const isOlder = ({ time, action }) => time <= shown[0].submitted && !shown.some(({ id }) => id === action.id);
  let before;
  while (before !== null) {
    const { entries, next } = await station.call("history.search", { only: "actions", before, limit: PAGE + 1 });
    if (entries.some(isOlder)) return entries.find(isOlder).seq + 1;
    before = next;
  }
  return null;
}

function describe({ entries, next, isSearching, searchedTo, problem }, number) {
  if (problem) return `The search failed: ${problem}`;
  if (isSearching) return searchedTo ? `Searching… back to ${moment(searchedTo)}` : "Searching…";
  if (!entries.length) return number > 1 ? "There is nothing older." : "Nothing in the whole journal matches.";
  return `Page ${number}, not live.${next === null ? " There is nothing older." : ""}`;
}
