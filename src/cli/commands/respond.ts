import type { Answer, Interrupt } from "../../client/index.ts";
import { fieldsOf, hasTerminal } from "../ask.ts";
import { type ServerOptions, withServer } from "../connect.ts";
import { prepareFolder } from "../downloads.ts";
import { Failure } from "../failure.ts";
import { type WatchOptions, watch } from "../watch.ts";

interface RespondFlags extends ServerOptions, WatchOptions {
  approve?: boolean;
  deny?: boolean;
  always?: boolean;
  happened?: boolean;
  safePoint?: string;
}

/** Reads NAME=VALUE words. Where there is one field to fill, the words may also be just its value. */
export function readAnswer(interrupt: Interrupt, words: string[]): Answer {
  const fields = fieldsOf(interrupt);
  const names = [
    ...(interrupt.kind === "approval" ? ["approved", "always", "happened"] : []),
    ...fields.map(({ name }) => name),
  ];
  const pairs = words.map((word) => {
    const [name = "", ...value] = word.split("=");
    const field = names.find((field) => field.toLowerCase() === name.trim().toLowerCase());
    return field && value.length > 0 ? ([field, value.join("=")] as const) : undefined;
  });
  if (pairs.every((pair) => pair !== undefined)) return Object.fromEntries(pairs);
  const [only, ...others] = fields;
  if (only && others.length === 0 && !pairs.some(Boolean)) return { [only.name]: words.join(" ") };
  throw new Failure(`Give each answer as NAME=VALUE. The fields are ${names.join(", ")}.`);
}

function readDecision({ approve, deny, always, happened }: RespondFlags): Answer | undefined {
  if (happened) return { happened };
  if (always) return { approved: true, always };
  return approve || deny ? { approved: !deny } : undefined;
}

export function message(id: string, words: string[], flags: ServerOptions & WatchOptions): Promise<number> {
  if (flags.download) prepareFolder(flags.download);
  return withServer(flags, async (server) => {
    const { last_seq: after } = await server.belay.get(id);
    await server.belay.message(id, words.join(" "));
    return watch(server, id, { ...flags, after });
  });
}

export function respond(id: string, words: string[], flags: RespondFlags): Promise<number> {
  if (flags.download) prepareFolder(flags.download);
  return withServer(flags, async (server) => {
    const { belay } = server;
    const { interrupt, status, last_seq: after } = await belay.get(id);
    if (!interrupt) throw new Failure(`${id} is not waiting for an answer: it is ${status}.`);
    const decided = readDecision(flags);
    if (decided && interrupt.kind !== "approval")
      throw new Failure(`${id} waits on a ${interrupt.kind}, not an approval.`);

    const safePoint = flags.safePoint ?? interrupt.safe_point_id;
    if (interrupt.kind === "pause" || interrupt.answered) {
      if (words.length > 0 || decided) throw new Failure(`${id} needs no answer. To let it go on: belay respond ${id}`);
      await belay.resume(id, safePoint);
    } else if (words.length > 0 || decided || !hasTerminal) {
      const answer = { ...readAnswer(interrupt, words), ...decided };
      await belay.respond(id, safePoint, answer);
    }
    return watch(server, id, { ...flags, after });
  });
}
