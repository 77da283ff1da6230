// Thousands of sessions that wait: for a person, or for a slot.
import { equal, ok } from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { call, startFakeModel } from "../../test/support/fake-models.ts";
import { ask, done } from "../../test/support/steps.ts";
import { inParallel, medianTime, time, WAIT, withService } from "./rig.ts";

/** The last watchdog alarm, and then workerd's wait before it lets an object go. */
const HIBERNATION_MS = 17_000;

export function loadParked(sized) {
  return withService({ blank: true }, async (rig) => {
    const timeTask = () =>
      medianTime(41, async () => equal((await rig.start({ script: [done("ok")] })).status, "completed"));
    await timeTask();
    const idleMs = await timeTask();
    const columns = [
      { "Sessions parked": 0, "Memory of workerd, MB": rig.megabytes(), "A new task, start to end, ms": idleMs },
    ];
    const sessions = [];
    for (const count of [sized(1000), sized(10_000)]) {
      const added = count - sessions.length;
      const ms = await time(() =>
        inParallel(0, added, async () => {
          const { id, interrupt } = await rig.start({ script: [ask("question", "?")], limits: { warm_seconds: 0 } });
          sessions.push({ id, interrupt: { safe_point_id: interrupt.safe_point_id } });
        }),
      );
      await sleep(HIBERNATION_MS);
      await rig.requireIdle();
      const taskMs = await timeTask();
      columns.push({
        "Sessions parked": count,
        "Browsers and slots held": 0,
        "Time to park one, ms": ms / added,
        "Memory of workerd, MB": rig.megabytes(),
        "A new task, start to end, ms": taskMs,
        "The same, against idle": `${(taskMs / idleMs).toFixed(2)}×`,
      });
    }
    const sample = sessions.filter((_, index) => index % 50 === 0);
    await inParallel(0, sample.length, async (index) =>
      equal((await rig.answer(sample[index], { answer: "x" })).status, "completed"),
    );
    columns[2]["Resumed, of a sample"] = `${sample.length} of ${sample.length}`;
    return columns;
  });
}

export async function loadQueue(sized) {
  return [await fillQueue(sized(500)), await fillQueue(sized(5000))];
}

async function fillQueue(count: number) {
  const reply = Promise.withResolvers();
  const model = await startFakeModel("anthropic", () => reply.promise);
  const settings = { ...model.settings, MAX_SLOTS: 1, MAX_QUEUED: count + 1 };
  return withService({ blank: true, settings }, async (rig) => {
    const bob = { key: rig.service.otherKey };
    const job = { script: [done("ok")] };
    await rig.start({ task: "Hold the only slot." }, "");
    const first = await rig.start(job, "");
    const ms = await time(() => inParallel(1, count, () => rig.start(job, "")));
    const other = await rig.start(job, "", bob);
    const refusalMs = await medianTime(21, async () =>
      equal((await rig.service.api("POST", "/v1/sessions", job)).status, 429),
    );
    const megabytes = rig.megabytes();

    reply.resolve(call("done", { message: "ok" }));
    const ends = [
      await rig.api("GET", `/v1/sessions/${other.id}${WAIT}`, undefined, bob),
      await rig.api("GET", `/v1/sessions/${first.id}${WAIT}`),
    ];
    ok(ends[0].updated_at < ends[1].updated_at, "the second owner did not get the next slot");
    return {
      "Queued by one owner": count,
      "Time to queue one, ms": ms / count,
      "Memory of workerd, MB": megabytes,
      "The second owner's position": other.queue_position,
      "The second owner ran next": "yes",
      "A 429 past MAX_QUEUED, ms": refusalMs,
    };
  }).finally(model.stop);
}
