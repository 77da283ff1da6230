import * as fc from "fast-check";
import { expect, it } from "vitest";
import { hasEnded } from "../../src/protocol/lifecycle.ts";
import { call } from "../support/fake-models.ts";
import { fold, progressOf, useRig, WAIT } from "../support/rig.ts";

const rig = useRig({ blank: true, settings: { MAX_SLOTS: 2, MAX_BROWSERS: 2 } });

const REPLIES = [
  call("ask_human", { kind: "question", message: "?" }),
  call("ask_human", { kind: "approval", message: "?" }),
  call("done", { message: "ok" }),
  { fail: "quota" },
];

const answerTo = ({ kind }) => ({ question: { answer: "x" }, approval: { approved: true } })[kind] ?? {};
const respond = (more) => (session, seen) =>
  seen && rig.send(session, "respond", { safe_point_id: seen.safe_point_id, answer: answerTo(seen), ...more });

const COMMANDS = {
  respond: respond({}),
  respondLater: respond({ resume: false }),
  respondOtherwise: respond({ answer: { answer: "y" } }),
  link: (_, seen) => seen && rig.api("POST", seen.respond_url, { answer: answerTo(seen) }, { key: null }),
  resume: (session, seen) => seen && rig.send(session, "resume", { safe_point_id: seen.safe_point_id }),
  pause: (session) => rig.send(session, "pause"),
  message: (session) => rig.send(session, "messages", { text: "More" }),
  cancel: (session) => rig.send(session, "cancel"),
};
const NAMES = Object.keys(COMMANDS);

const story = fc.record({
  replies: fc.array(fc.constantFrom(0, 0, 1, 1, 2, 3), { minLength: 2, maxLength: 5 }),
  limits: fc.record({ warm_seconds: fc.constantFrom(0, 0.05, 60), wait_seconds: fc.constantFrom(0.1, 600, 600, 600) }),
  // The commands of one burst race. Each names the latest interrupt that was seen, or an older one.
  bursts: fc.array(
    fc.record({
      settle: fc.constantFrom(true, true, false),
      commands: fc.array(fc.tuple(fc.constantFrom(...NAMES, ...NAMES.slice(0, -1), ...NAMES.slice(0, -1)), fc.nat(3)), {
        minLength: 1,
        maxLength: 3,
      }),
    }),
    { minLength: 3, maxLength: 8 },
  ),
});

const reached = new Set();

/** Compares at a moment when no event has come between the two reads. */
async function expectFoldEqualsSession(session) {
  const now = await rig.get(session);
  const events = (await rig.events(session)).slice(0, now.last_seq);
  const { status, interrupt, result, error } = now;
  expect(fold(events)).toEqual({ status, interrupt, result, error });
  return events;
}

async function play({ replies, limits, bursts }) {
  const task = rig.play(({ step }) => REPLIES[replies[step] ?? 2]);
  const session = await rig.start({ task, limits }, "");
  const seen = [];
  for (const { settle, commands } of bursts) {
    const { interrupt } = await rig.get(session, settle ? WAIT : "");
    if (interrupt) seen.unshift(interrupt);
    const replies = await Promise.all(commands.map(([name, age]) => COMMANDS[name](session, seen[age === 3 ? 1 : 0])));
    for (const reply of replies) expect(reply?.status ?? 200).toBeLessThan(500);
    await expectFoldEqualsSession(session);
  }
  expect(hasEnded((await rig.send(session, "cancel")).body.status)).toBe(true);
  const events = await expectFoldEqualsSession(session);
  expect(events.at(-1).type).toBe("state");
  const answered = progressOf(events, "answer").map(({ safe_point_id }) => safe_point_id);
  expect(new Set(answered).size).toBe(answered.length);
  for (const { type, data } of events) if (type === "state") reached.add(`${data.previous} ${data.status}`);
}

it("makes no illegal move and leaks no slot under any commands, and its events always fold to the session", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(story, { minLength: 3, maxLength: 3 }), async (stories) => {
      await Promise.all(stories.map(play));
      await rig.expectIdle();
    }),
    { seed: 20261225, numRuns: 15, endOnFailure: true },
  );
  expect([...reached]).toEqual(
    expect.arrayContaining([
      "waiting_human queued",
      "waiting_human cancelled",
      "running error",
      "completed queued",
      "error queued",
    ]),
  );
  expect(rig.service.logs()).not.toMatch(/failed|could not/);
}, 180_000);
