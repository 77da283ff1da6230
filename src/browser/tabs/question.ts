// One question to the frames of a tab: whether they are at rest and, if so, what they show.

import { within } from "../../agent/index.ts";
import { ignore } from "../connection/cdp.ts";
import type { Settled } from "../page-api.ts";
import { tell, whileFree } from "./ask.ts";
import type { Frame } from "./frame.ts";
import type { Tab } from "./tab.ts";

const MAX_OTHER_FRAMES = 8;
/** A timer that was set this long before the input can still be its effect, given an even connection. */
const SLACK_MS = 50;
/** A page that has not answered this long after the end of its requests may have missed that end. */
const ANSWER_MS = 250;

export interface Input {
  startedAt: number;
  /** A change on the page is likely, so its absence is worth a moment's doubt. */
  expectsChange: boolean;
  /** An outline follows. */
  reads?: boolean;
  /** The field to read back. */
  field?: number;
}

interface Moment {
  /** Since the input, or the last answer from the network. */
  calmMs?: number;
  /** The page first waits for the end of these requests. */
  requests?: string[];
  /** The question goes out together with the input. */
  followsInput?: boolean;
}

/** On a slow link, one message can take longer than the one before it. */
export function findSlackMs(tab: Tab): number {
  return SLACK_MS + tab.surroundings.lag.ms / 2;
}

/** It is sent when it is made. */
export class Question {
  readonly tab: Tab;
  readonly #answers: Map<Frame, Promise<Settled>>;
  readonly #begun: number;
  readonly #hasRequests: boolean;

  constructor(tab: Tab, { startedAt, expectsChange, reads = false, field }: Input, moment: Moment) {
    const { calmMs = 0, requests = [], followsInput = false } = moment;
    const { pageTimeoutMs, lag } = tab.surroundings;
    const isWatched = (frame: Frame) => frame !== tab.main && (frame.inView || frame.stirredAt >= startedAt);
    const others = [...tab.frames.values()].filter(isWatched).slice(0, MAX_OTHER_FRAMES);
    const common = {
      ...{ calmMs, followsInput, reads, field },
      ageMs: Date.now() - startedAt + findSlackMs(tab),
      // Well short of what counts as a hang. A write takes two round trips through the gate.
      watchMs: pageTimeoutMs / 8 + 2 * lag.ms,
      // No frame knows whether another has changed.
      expectsChange: expectsChange && others.length === 0,
    };
    const send = (frame: Frame) => tell(frame, "settle", { ...common, requests: frame === tab.main ? requests : [] });
    this.tab = tab;
    this.#answers = new Map([tab.main, ...others].map((frame) => [frame, send(frame)]));
    this.#begun = tab.traffic.begun;
    this.#hasRequests = requests.length > 0;
  }

  /** The frames' answers, or none if a request has begun since the question, or once `isOver`. */
  async hear(isOver: () => boolean): Promise<Map<Frame, Settled> | undefined> {
    const { traffic, main, surroundings } = this.tab;
    const isOutdated = () => isOver() || traffic.begun !== this.#begun;
    const answered = Promise.allSettled(this.#answers.values());
    const isDue = () => isOutdated() || (this.#hasRequests && traffic.awaitedMs === 0);
    const givenUp = within(Infinity)
      .until(surroundings.changes, isDue, answered)
      .then(() => within(ANSWER_MS).until(surroundings.changes, isOutdated, answered))
      .then(ignore);
    const heard = new Map<Frame, Settled>();
    let isWhole = true;
    const hearFrom = async ([frame, sent]: [Frame, Promise<Settled>]) => {
      const answer = await whileFree(frame, () => Promise.race([sent, givenUp]));
      if (answer) heard.set(frame, answer);
      else isWhole = false;
    };
    await Promise.all([...this.#answers].map((one) => (one[0] === main ? hearFrom(one) : hearFrom(one).catch(ignore))));
    return isWhole && !isOutdated() ? heard : undefined;
  }
}
