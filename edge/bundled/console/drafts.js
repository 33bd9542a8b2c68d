// What a person has typed and not yet sent. It stays in this browser, under its author's name.

const KEPT_MS = 30 * 86_400_000;

export class Drafts {
  #station;

  constructor(station) {
    this.#station = station;
    for (const key of Object.keys(localStorage).filter((each) => each.startsWith('["draft"'))) {
      if (Date.now() - JSON.parse(localStorage.getItem(key)).at > KEPT_MS) localStorage.removeItem(key);
    }
  }

  /** Whatever was set, or undefined. */
  get(subject) {
    return JSON.parse(localStorage.getItem(this.#key(subject)))?.value;
  }

  set(subject, value) {
    localStorage.setItem(this.#key(subject), JSON.stringify({ value, at: Date.now() }));
  }

  drop(subject) {
    localStorage.removeItem(this.#key(subject));
  }

  #key(subject) {
    const { name, you } = this.#station.description;
    return JSON.stringify(["draft", name, you.name, subject]);
  }
}
