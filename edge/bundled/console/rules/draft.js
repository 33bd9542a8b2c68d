// The rules in force, and one person's edit of them, which remembers what it was begun from.

const SUBJECT = "rules";

export class RulesDraft {
  /** `{text, hash}`. */
  inForce = null;
  #edit;
  #drafts;

  constructor({ drafts, role }) {
    this.#drafts = drafts;
    this.#edit = role === "safety_officer" ? drafts.get(SUBJECT) : undefined;
  }

  get text() {
    return (this.#edit ?? this.inForce).text;
  }

  /** The rules that were in force when it was begun. */
  get base() {
    return this.#edit?.base ?? this.inForce;
  }

  get isChanged() {
    return this.#edit !== undefined;
  }

  get isOvertaken() {
    return this.base.hash !== this.inForce.hash;
  }

  follow({ text, hash }) {
    this.inForce = { text: text.replace(/\r\n?/g, "\n"), hash }; // as a text area holds it
    if (this.text === this.inForce.text && this.isChanged) this.discard();
  }

  write(text, base = this.base) {
    if (text === this.inForce.text) return this.discard();
    this.#edit = { text, base };
    this.#drafts.set(SUBJECT, this.#edit);
  }

  discard() {
    this.#edit = undefined;
    this.#drafts.drop(SUBJECT);
  }
}
