// The page as a stand-in model knows it: only from the results of its calls.
import { call, type Decision } from "../../test/support/fake-models.ts";

export interface Heard {
  text: string;
  failed: boolean;
  /** The session spoke beside the call's result, as it does after a restore. */
  wasInterrupted: boolean;
}

/** Yields each call, and gets its result back. */
export type Steps<Value = void> = Generator<Decision, Value, Heard>;

/** The work cannot go on from where it stands, so the model starts it again. */
export class Setback extends Error {}

const DIALOG = /A dialog \(\w+\) is open/;
const LOAD_SECONDS = 30;

export class PageView {
  /** The latest result came with the outline of a restored page. */
  wasRestored = false;
  #lines: string[] = [];

  hear({ text, wasInterrupted }: Heard): void {
    this.wasRestored = wasInterrupted;
    if (wasInterrupted || /^Page: /m.test(text)) this.#lines = [];
    this.#lines.push(...text.split("\n").filter((line) => !line.startsWith("- ")));
  }

  /** The latest line of the outline that holds `label`, such as `button "Pay"`, with a ref after it. */
  lineOf(label: string): string | undefined {
    const tails = this.#lines.flatMap((line) => (line.includes(label) ? line.slice(line.indexOf(label)) : []));
    return tails.findLast((tail) => tail.includes("[ref="));
  }

  shows(text: string): boolean {
    return this.#lines.some((line) => line.includes(text));
  }

  /** Makes a call that may fail, and accepts any dialog that it opens. */
  *attempt(tool: string, args: object): Steps<Heard> {
    const heard = yield call(tool, args);
    return DIALOG.test(heard.text) && !heard.wasInterrupted ? yield call("dialog", { accept: true }) : heard;
  }

  *do(tool: string, args: object): Steps<string> {
    const { text, failed, wasInterrupted } = yield* this.attempt(tool, args);
    if (failed || wasInterrupted) throw new Setback(`${tool} gave: ${text.slice(0, 300)}`);
    return text;
  }

  *find(label: string): Steps<string> {
    const name = /"([^"]*)/.exec(label)?.[1] ?? label;
    for (let second = 0; second < LOAD_SECONDS && !this.lineOf(label); second++) {
      if (second > 0) yield* this.do("wait", { seconds: 1 });
      yield* this.do("read_page", { find: name });
    }
    const ref = /\[ref=([^\]]+)\]/.exec(this.lineOf(label) ?? "")?.[1];
    if (!ref) throw new Setback(`The page has no ${label}.`);
    return ref;
  }

  *click(label: string, more: object = {}): Steps {
    yield* this.do("click", { ref: yield* this.find(label), ...more });
  }

  *fill(label: string, value: string): Steps {
    yield* this.do("fill", { ref: yield* this.find(label), value });
  }
}
