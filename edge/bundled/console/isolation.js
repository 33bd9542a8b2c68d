// An error in one part of the page stays in that part. It never reaches the link or STOP.

import { html, redraw } from "./dom.js";

/** Wraps the part that `make` returns, `{element, update}`. It is made when it is first updated. */
export function isolated(make) {
  const failure = html("p.outcome.bad", { role: "alert" });
  const element = html(".isolated", failure);
  let part = null;

  function update(...facts) {
    let problem = null;
    try {
      if (!part) element.append((part = make()).element);
      part.update(...facts);
    } catch (error) {
      problem = error;
    }
    // What was half drawn could be taken for the truth.
    element.classList.toggle("failed", problem !== null);
    redraw(failure, problem && String(problem), (words) => {
      if (problem) reportError(problem);
      return words && `This could not be drawn. The top bar and STOP still work. Reload the page. (${words})`;
    });
  }
  return { element, update };
}

/** Runs `work`, and reports its error to the browser instead of to the caller. */
export function apart(work) {
  try {
    work();
  } catch (error) {
    reportError(error);
  }
}
