// What a person types in a takeover is no known secret. A page can still show it later, or put it in an address.
import type { LiveInput } from "../../protocol/live.ts";
import { isCardNumber } from "../sensitive.ts";

const KEPT_CHARS = 256;

export class TypedSecrets {
  readonly #hide: (value: string) => void;
  readonly #read: () => Promise<string[]>;
  /** Since the person last left a field. */
  #typed = "";
  /** Across fields, since a card's number may have four. */
  #digits = "";
  #values: string[] = [];
  #reading: Promise<unknown> = Promise.resolve();

  /** `read` gives the values of the page's sensitive fields. */
  constructor(hide: (value: string) => void, read: () => Promise<string[]>) {
    this.#hide = hide;
    this.#read = read;
  }

  /** Comes before the page gets the input, which may send the form. Gives whether the input types. */
  note(input: LiveInput): boolean {
    const key = input.type === "key" && input.action === "down" ? input.key : "";
    const text = input.type === "text" ? input.text : [...key].length === 1 ? key : "";
    if (key === "Enter" || key === "Tab" || (input.type === "mouse" && input.action === "down")) this.leaveField();
    if (key === "Backspace") [this.#typed, this.#digits] = [this.#typed.slice(0, -1), this.#digits.slice(0, -1)];
    this.#typed = (this.#typed + text).slice(-KEPT_CHARS);
    this.#digits = (this.#digits + text.replace(/[\s-]/g, "")).slice(-KEPT_CHARS);
    // Other digits may have come before the number, and only its field can then say where it starts.
    for (const run of [this.#digits, this.#typed.replace(/[\s-]/g, "")].map((some) => /\d*$/.exec(some)?.[0] ?? ""))
      if (text && isCardNumber(run)) this.#hide(run);
    return text !== "" || key === "Backspace" || key === "Delete";
  }

  /** Comes once the page has handled an input that types. */
  readFields(): void {
    this.#reading = this.#read().then((values) => {
      this.#values = values;
    });
  }

  /** The latest keys may be ahead of the latest reading, and the page may be gone before the next. */
  leaveField(): void {
    const typed = this.#typed;
    const hideKnown = () => {
      for (const value of this.#values) this.#hide(value && typed.startsWith(value) ? typed : value);
    };
    this.#typed = "";
    hideKnown();
    void this.#reading.then(hideKnown);
  }
}
