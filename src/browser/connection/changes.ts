/** Says "something changed, look again" to listeners, and to those who wait for a condition. */
export class Changes {
  readonly #listeners = new Set<() => void>();

  on(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  emit(): void {
    for (const listener of [...this.#listeners]) listener();
  }

  /** Resolves to true as soon as `holds` does, or to false after `ms` or when `other` settles. */
  until(holds: () => boolean, ms: number, other?: Promise<unknown>): Promise<boolean> {
    if (holds()) return Promise.resolve(true);
    return new Promise((resolve) => {
      const end = (held: boolean) => {
        clearTimeout(timer);
        stopListening();
        resolve(held);
      };
      const giveUp = () => end(false);
      const timer = setTimeout(giveUp, ms);
      const stopListening = this.on(() => holds() && end(true));
      other?.then(giveUp, giveUp);
    });
  }
}
