import type { Frame } from "../tabs/frame.ts";

/** A node within one document of a frame. */
export interface Place {
  frame: Frame;
  id: number;
}

const MAX_REFS = 30_000;

/** The names that the model knows nodes by. None is ever given to a second node. */
export class Refs {
  readonly #counter: { next: number };
  readonly #places = new Map<string, Place & { document: number; key: string }>();
  readonly #byKey = new Map<string, string>();
  #next: number;

  constructor(counter = { next: 1 }) {
    this.#counter = counter;
    this.#next = counter.next;
  }

  name({ frame, id }: Place): string {
    const key = `${frame.id} ${frame.document} ${id}`;
    const known = this.#byKey.get(key);
    if (known) return known;
    const ref = `e${this.#next++}`;
    this.#byKey.set(key, ref);
    this.#places.set(ref, { frame, id, document: frame.document, key });
    return ref;
  }

  /** Comes before the model sees new refs. The host's counter is durable, so it is written once for all of them. */
  save(): void {
    if (this.#counter.next !== this.#next) this.#counter.next = this.#next;
    for (const [ref, { key }] of this.#places) {
      if (this.#places.size <= MAX_REFS) break;
      this.#places.delete(ref);
      this.#byKey.delete(key);
    }
  }

  /** Takes `e7` however a model writes it: `[ref=e7]`, `@E7`, `7`. */
  resolve(typed: string): Place & { ref: string } {
    const number = /^[\s[@"']*(?:ref\s*[=:]\s*)?e?(\d+)[\s\]"']*$/i.exec(typed)?.[1];
    if (!number)
      throw new Error(`${JSON.stringify(typed)} is not a ref. A ref looks like e7, and comes from read_page.`);
    const ref = `e${number}`;
    const place = this.#places.get(ref);
    if (!place && Number(number) >= this.#next) throw new Error(`There is no ref ${ref}. Use read_page to get refs.`);
    if (!place || place.document !== place.frame.document || place.frame.tab.closed) {
      throw new Error(`${ref} is stale: its page was closed, reloaded or replaced. Use read_page for fresh refs.`);
    }
    return { frame: place.frame, id: place.id, ref };
  }
}
