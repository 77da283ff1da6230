// Waits until the page is at rest and then reads it, so that all of that costs the driver one round trip.
import type { PageApi } from "../page-api.ts";
import { findPatienceMs } from "../tabs/patience.ts";
import { readBack } from "./filling/typing.ts";
import { awaitInput } from "./input-end.ts";
import { readViewport } from "./read.ts";
import { readAhead, rest } from "./rest.ts";
import { hasCallbacks } from "./tree.ts";

const MAX_ANSWERED = 100;
const POLL_MS = 2;

let answered: PerformanceEntry[] = [];
let leftAt = -Infinity;
let questions = 0;

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export function listenForTraffic(): void {
  new PerformanceObserver((list) => {
    answered = [...answered, ...list.getEntries()].slice(-MAX_ANSWERED);
  }).observe({ type: "resource" });
  navigation.addEventListener("navigate", ({ destination }) => {
    if (!destination.sameDocument) leftAt = performance.now();
  });
}

export const settle: PageApi["settle"] = async (question) => {
  const { ageMs, requests, expectsChange, field } = question;
  const own = ++questions;
  const since = performance.now() - ageMs;
  if (question.followsInput) await awaitInput();
  const askedAt = performance.now();
  const mayWait = () => hasCallbacks && own === questions && performance.now() - askedAt < question.watchMs;
  const isAnswered = (url: string) =>
    answered.some(({ name, startTime }) => startTime >= since && name.startsWith(url));
  while (!requests.every(isAnswered) && mayWait()) await sleep(POLL_MS);
  const stirredAt = requests.length > 0 ? performance.now() : askedAt - question.calmMs;

  for (let hasWaited = requests.length > 0; ; hasWaited = true) {
    const found = { ...(await rest(performance.now() - since)), calmMs: performance.now() - stirredAt, hasWaited };
    const patienceMs = findPatienceMs([found], expectsChange);
    // Nobody will look at a page that is about to be replaced, or at the answer to an earlier question.
    const isWanted = own === questions && leftAt < since && requests.every(isAnswered);
    if (patienceMs === 0 && isWanted) {
      const held = field === undefined ? undefined : readBack(field);
      return { ...found, held, viewport: question.reads ? readAhead(readViewport) : undefined };
    }
    if (patienceMs === 0 || !mayWait()) return found;
    if (!found.unrest) await sleep(patienceMs);
  }
};
