// The driver's side of page/live.entry.ts.
import { bundle } from "#bundles";
import { ignore } from "../connection/cdp.ts";
import type { LivePage } from "../page-api.ts";
import type { Frame } from "../tabs/frame.ts";

const MAX_FRAMES = 30;

export class LivePages {
  /** With the document that has the script. */
  readonly #frames = new Map<Frame, number>();

  enter(frames: Iterable<Frame>): void {
    for (const frame of frames) {
      if (this.#frames.get(frame) !== frame.document) void runIn(frame, bundle("live.js"));
      this.#frames.set(frame, frame.document);
    }
  }

  /** Asks each frame of a tab, or with none of every tab, and gives what they answered. */
  async ask<Name extends keyof LivePage>(tab: object | undefined, name: Name, ...args: Parameters<LivePage[Name]>) {
    const frames = [...this.#frames.keys()].filter((frame) => frame.tab.frames.has(frame.id));
    const asked = frames.filter((frame) => frame.tab === (tab ?? frame.tab)).slice(0, MAX_FRAMES);
    const call = `globalThis.belayLive?.${name}(...${JSON.stringify(args)})`;
    const answers = await Promise.all(asked.map((frame) => runIn<ReturnType<LivePage[Name]>>(frame, call)));
    return answers.flatMap((answer) => (answer ? [answer] : []));
  }
}

function runIn<Value>(frame: Frame, expression: string): Promise<Value | undefined> {
  return frame
    .world()
    .then((contextId) => frame.cdp.send("Runtime.evaluate", { expression, contextId, returnByValue: true }))
    .then(({ result }): Value => result.value, ignore);
}
