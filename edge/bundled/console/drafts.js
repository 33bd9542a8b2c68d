// What a person has typed and not yet sent. It stays in this browser, under its author's name.

const KEPT_MS = 30 * 86_400_000;

function unexpired(key) {
  const draft = JSON.parse(localStorage.getItem(key));
  return draft?.until > Date.now() ? draft : null;
}

export class Drafts {
  #station;

  constructor(station) {
    this.#station = station;
    for (const key of Object.keys(localStorage).filter((each) => each.startsWith('["draft"'))) {
      if (!unexpired(key)) localStorage.removeItem(key);
    }
  }

  /** Whatever was set, or undefined. */
  get(subject) {
    return unexpired(this.#key(subject))?.value;
  }

  set(subject, value, keptMs = KEPT_MS) {
    localStorage.setItem(this.#key(subject), JSON.stringify({ value, until: Date.now() + keptMs }));
  }

  drop(subject) {
    localStorage.removeItem(this.#key(subject));
  }

  #key(subject) {
    const { name, you } = this.#station.description;
    return JSON.stringify(["draft", name, you.name, subject]);
  }
}
