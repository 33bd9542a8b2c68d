// What the station serves over plain HTTP. A link or an image's address could not carry the token.

import { bearer } from "./connection.js";
import { html } from "./dom.js";

const SAVING_MS = 60_000;

export async function fetched(station, path) {
  const answer = await fetch(path, { headers: bearer(station.token) });
  if (!answer.ok) throw new Error(await answer.text());
  return answer.blob();
}

export async function download(station, path, name) {
  const href = URL.createObjectURL(await fetched(station, path));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}
