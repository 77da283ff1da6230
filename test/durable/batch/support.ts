import { expect } from "vitest";
import { WAIT } from "../../support/rig.ts";

/** The calls that the tests of batches make, each of which must succeed. */
export function batchCalls(rig) {
  let routines = 0;
  async function call(method: string, path: string, body = undefined, init = {}) {
    const reply = await rig.api(method, path, body, init);
    expect(reply.status, JSON.stringify(reply.body)).toBeLessThan(300);
    return reply.body;
  }
  const rows = async ({ id }, query = "") => (await call("GET", `/v1/batches/${id}/rows${query}`)).rows;
  return {
    call,
    rows,
    /** Gives its name. */
    routine: async (fields: object, name = `routine-${routines++}`) =>
      (await call("PUT", `/v1/routines/${name}`, { learn: "off", ...fields })).name,
    start: (body: object, query = WAIT) => call("POST", `/v1/batches${query}`, body),
    wait: ({ id, last_seq }) => call("GET", `/v1/batches/${id}${WAIT}&after=${last_seq}`),
    send: ({ id }, command: string) => call("POST", `/v1/batches/${id}/${command}${WAIT}`),
    statuses: async (batch) => (await rows(batch)).map(({ status }) => status),
    answer: (row, answer: object) => rig.answer({ id: row.session_id, interrupt: row.interrupt }, answer, {}, ""),
  };
}
