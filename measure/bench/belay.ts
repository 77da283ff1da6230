import { EventEmitter, once } from "node:events";
import { serveOnLoopback } from "../../src/cli/local/loopback.ts";
import { Belay, type CreateInput } from "../../src/client/index.ts";
import { startService } from "../../test/support/service.ts";
import type { Contender } from "./peers.ts";
import { join, type Look } from "./samples.ts";

const TURN_MS = 120_000;

/** A model that the bench steers. It does nothing between a request's last byte and reading the clock. */
async function startPuppet() {
  const requests = new EventEmitter();
  let reply = (_message: object) => {};
  let beforeCompaction = "";
  const server = await serveOnLoopback(async (request) => {
    const body = await request.text();
    const at = performance.now();
    const { messages } = JSON.parse(body);
    const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    const text = news.map(({ content }) => content).join("\n");
    // A compaction's request is where the model sees the last result. Its time counts towards the step.
    const isCompaction = text.includes("Call no tool now");
    const message = isCompaction
      ? { content: "The benchmark goes on." }
      : await new Promise<object>((resolve) => {
          reply = resolve;
          requests.emit("request", { at, text: beforeCompaction || text });
        });
    beforeCompaction = isCompaction ? text : "";
    return Response.json({ choices: [{ finish_reason: "stop", message: { role: "assistant", ...message } }] });
  });
  server.server.keepAliveTimeout = 0;

  /** From `cause` to the model's next request. */
  async function time(cause: () => unknown): Promise<Look> {
    const next = once(requests, "request", { signal: AbortSignal.timeout(TURN_MS) });
    const start = performance.now();
    const [[{ at, text }]] = await Promise.all([next, cause()]);
    return { ms: at - start, text };
  }
  function send(name: string, args: object): void {
    const call = { id: crypto.randomUUID(), type: "function", function: { name, arguments: JSON.stringify(args) } };
    reply({ tool_calls: [call] });
  }
  return { ...server, time, send };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** The real service, with one session at a time under the puppet's hand. */
export async function startRig(link?: number) {
  const puppet = await startPuppet();
  const settings = { COMPATIBLE_BASE_URL: puppet.url, DEFAULT_MODEL: "compatible/puppet" };
  const service = await startService({ settings, entry: "measure/bench/worker.ts", inspect: true, link });
  const belay = new Belay(service);
  let id: string | undefined;

  async function end(): Promise<void> {
    if (id) await belay.cancel(id);
    id = undefined;
  }
  return {
    service,
    belay,
    puppet,
    end,
    call: (tool: string, args: object = {}) => puppet.time(() => puppet.send(tool, args)),
    async begin(url: string, limits: CreateInput["limits"] = {}): Promise<string> {
      await end();
      await puppet.time(async () => {
        ({ id } = await belay.create({
          task: "Do as the benchmark says.",
          start_url: url,
          limits: { max_steps: 2000, ...limits },
        }));
      });
      return id;
    },
    async stop(): Promise<void> {
      await service.stop();
      await puppet.stop();
    },
  };
}

export function toContender(rig: Rig): Contender {
  return {
    name: "Belay",
    open: rig.begin,
    read: () => rig.call("read_page"),
    click: (line) => rig.call("click", { ref: /ref=(\w+)/.exec(line)?.[1] }),
    fill: (line, value) => rig.call("fill", { ref: /ref=(\w+)/.exec(line)?.[1], value }),
    find: (text) => rig.call("read_page", { find: text }),
    stop: rig.end,
  };
}

/** Follows `cursor` from the top of the page to its end. */
export async function readEverything(rig: Rig, format?: "text"): Promise<Look> {
  const looks = [await rig.call("read_page", { format, cursor: "start" })];
  for (;;) {
    const cursor = /More follows.*cursor="([^"]+)"/.exec(looks.at(-1).text)?.[1];
    if (!cursor) return join(looks);
    looks.push(await rig.call("read_page", { format, cursor }));
  }
}
