/** What the command's exit status means. */
export const EXIT = { ok: 0, unsuccessful: 1, usage: 2, error: 3, waiting: 4, unavailable: 5, cancelled: 130 } as const;

/** Something that the user can mend. It is shown as one line, without a stack. */
export class Failure extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number = EXIT.usage) {
    super(message);
    this.exitCode = exitCode;
  }
}
