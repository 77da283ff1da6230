import { describe, expect, it } from "vitest";
import { accountForRun, listEarlier } from "../../../src/durable/session/writes/account.ts";
import { findOutcome } from "../../../src/durable/session/writes/rows.ts";
import { LIMITS } from "../../../src/protocol/limits.ts";

it.each([
  ["sent", [{ status: 303 }]],
  ["sent", [{ status: 401 }, {}]],
  ["sent", [{ status: null, verdict: "answered" }]],
  ["sent", [{ status: 504, verdict: "allowed" }]],
  ["sent", [{ status: null, watched: 0 }]],
  ["refused", [{}, { status: 422 }]],
  ["refused", [{ status: 422 }, { timed: 1 }]],
  ["in_doubt", [{ status: null, stage: "sent" }]],
  ["in_doubt", [{ status: 500, in_doubt: 1 }, {}]],
  ["in_doubt", [{ in_doubt: 1 }], "denied"],
  ["confirmed", [{ status: 504, verdict: "happened" }]],
  ["confirmed", [{ status: 504, verdict: "claimed" }]],
  ["held", [{}], "approval"],
  ["denied", [], "denied"],
  ["blocked", [], "read_only"],
  ["blocked", []],
])("finds the outcome %s for the writes %j", (outcome, rows, reason?) => {
  const answered = { status: 200, stage: "covered", in_doubt: 0, watched: 1, timed: 0, verdict: null };
  expect(
    findOutcome(
      rows.map((row) => ({ ...answered, ...row })),
      reason && { reason },
    ),
  ).toBe(outcome);
});

const toActions = (sketches) =>
  sketches.map((sketch, at) => {
    const [name, outcome, ...sent] = sketch.split(" ");
    const writes = sent.map((write) => ({ url: write.slice(0, -4), status: Number(write.slice(-3)) }));
    return {
      id: `a${at + 1}`,
      tool: "click",
      control: { role: "button", name },
      outcome,
      writes: sent.length > 0 ? writes : [{}],
    };
  });

describe("a result's warnings", () => {
  function account({ actions = [], own = [], matched = [], ...request }) {
    return accountForRun({
      spec: { request: { approve: [], ...request } },
      records: new Map([["matchedRules", matched]]),
      writes: {
        listActions: () => toActions(actions),
        list: () => own,
        doubts: () => own.filter((write) => write.in_doubt),
      },
    });
  }
  const beat = (n, more = {}) => ({ id: `w${n}`, method: "POST", url: `https://shop.example/beat?n=${n}`, ...more });

  it.each([
    [{ actions: ["Buy sent", "Save confirmed"], own: [beat(1)] }, []],
    [{ actions: ["Buy refused", "Buy sent"] }, []],
    [{ actions: ["Buy sent", "Buy blocked"] }, ["action_blocked"]],
    [{ actions: ["Buy refused", "Save sent"] }, ["action_refused"]],
    [{ actions: ["Buy in_doubt", "Buy sent"] }, ["action_in_doubt"]],
    [{ actions: ["Buy held", "Save denied", "Send denied"] }, ["action_held", "action_denied"]],
    [{ actions: ["Buy blocked /order:200"] }, ["action_partly_sent"]],
    [{ actions: ["Buy refused /order:200 /log:404"] }, ["action_partly_sent"]],
    [{ actions: ["Buy sent /order:422 /log:200"] }, ["action_partly_sent"]],
    [{ actions: ["Buy sent /order:401 /renew:200 /order:200"] }, []],
    [{ own: [beat(1, { in_doubt: true })] }, ["write_in_doubt"]],
    [{ own: [beat(1)], writes: "none" }, ["page_wrote"]],
  ])("for %j are %j", (run, codes) => expect(account(run).warnings.map(({ code }) => code)).toEqual(codes));

  it("name each rule that never matched by its place in its own list", () => {
    const { warnings } = account({ approve: [{ url: "/a" }, { url: "/b" }], allow: [{ url: "/c" }], matched: [0] });
    expect(warnings.map(({ message }) => /\w+\[\d\]/.exec(message)[0])).toEqual(["approve[1]", "allow[0]"]);
  });

  it("still name a doubt that is older than the listed actions", () => {
    const { actions, warnings } = account({
      actions: ["Buy in_doubt", ...Array(LIMITS.result_actions).fill("Save sent")],
    });
    expect([actions.length, actions[0].id]).toEqual([LIMITS.result_actions, "a2"]);
    expect(warnings).toMatchObject([
      { message: expect.stringContaining('a1 (button "Buy")') },
      { code: "actions_abridged" },
    ]);
  });

  it("come with a heartbeat listed once, in a run that may only read", () =>
    expect(account({ own: [beat(1), beat(2)], writes: "none" }).own_writes).toEqual([beat(2)]));
});

it("shows an approver doubt first, and then the latest", () =>
  expect(listEarlier(toActions(["Buy in_doubt", "Save sent", "Send sent"])).map(({ id }) => id)).toEqual([
    "a1",
    "a3",
    "a2",
  ]));
