// The difference between two texts, line by line.

import { html } from "../dom.js";

const CONTEXT = 3;
const MAX_CELLS = 4_000_000;
const KINDS = { "+": "added", "-": "removed", "@": "gap" };

export const unifiedDiff = (lines) =>
  html("pre.diff", lines.map((line) => html(`span.${KINDS[line[0]] ?? "same"}`, line)));

/** Lines that start with "+", "-" or " ", and "@@" where some are left out. */
export function changedLines(oldText, newText) {
  const marked = mark(oldText.split("\n"), newText.split("\n"));
  const isNear = marked.map((_, index) =>
    marked.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).some((line) => line[0] !== " "),
  );
  const lines = marked.flatMap((line, index) => (isNear[index] ? line : isNear[index + 1] ? "@@" : []));
  return lines[0] === "@@" ? lines.slice(1) : lines;
}

/**
 * Makes both sets of changes to `base`. Where they change the same lines it takes `mine`, and
 * `lost` has the lines of the diff from `theirs` that this leaves out.
 */
export function merge(base, mine, theirs) {
  const lines = base.split("\n");
  const [own, others] = [mine, theirs].map((text) => changesTo(lines, text.split("\n")));
  const news = others.filter((other) => !own.some((each) => JSON.stringify(each) === JSON.stringify(other)));
  const clashes = (other) => own.some(({ from, to }) => from < other.to && other.from < to);
  const lost = news.filter(clashes).flatMap(({ from, to, put }) => [...signed("-", lines.slice(from, to)), ...signed("+", put)]);
  const lastFirst = [...own, ...news.filter((each) => !clashes(each))].sort((a, b) => b.from - a.from || b.to - a.to);
  for (const { from, to, put } of lastFirst) lines.splice(from, to - from, ...put);
  return { text: lines.join("\n"), lost };
}

/** Each puts some lines in place of those of `before` that go `from` one index `to` another. */
function changesTo(before, after) {
  const changes = [];
  let [at, change] = [0, null];
  for (const line of mark(before, after)) {
    if (line[0] === " ") change = null;
    else if (!change) changes.push((change = { from: at, to: at, put: [] }));
    if (line[0] === "+") change.put.push(line.slice(2));
    else at++;
    if (change) change.to = at;
  }
  return changes;
}

function mark(before, after) {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const middle = (lines) => lines.slice(head, lines.length - tail);
  return [
    ...signed(" ", before.slice(0, head)),
    ...align(middle(before), middle(after)),
    ...signed(" ", before.slice(before.length - tail)),
  ];
}

const signed = (sign, lines) => lines.map((line) => `${sign} ${line}`);

/** By the longest common subsequence. Too large a change is shown as a whole replacement. */
function align(before, after) {
  const marked = [];
  let [i, j] = [0, 0];
  if (before.length * after.length <= MAX_CELLS) {
    const common = Array.from({ length: before.length + 1 }, () => new Uint32Array(after.length + 1));
    for (let a = before.length - 1; a >= 0; a--) {
      for (let b = after.length - 1; b >= 0; b--) {
        common[a][b] =
          before[a] === after[b] ? common[a + 1][b + 1] + 1 : Math.max(common[a + 1][b], common[a][b + 1]);
      }
    }
    while (i < before.length && j < after.length) {
      if (before[i] === after[j]) {
        marked.push(`  ${before[i++]}`);
        j++;
      } else if (common[i + 1][j] >= common[i][j + 1]) marked.push(`- ${before[i++]}`);
      else marked.push(`+ ${after[j++]}`);
    }
  }
  return [...marked, ...signed("-", before.slice(i)), ...signed("+", after.slice(j))];
}
