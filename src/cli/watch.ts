import { once } from "node:events";
import { styleText } from "node:util";
import type { Answer, Belay, Interrupt, Session } from "../client/index.ts";
import { offersAlways } from "../protocol/action-words.ts";
import { askInTerminal, hasTerminal } from "./ask.ts";
import type { Server } from "./connect.ts";
import { saveFiles } from "./downloads.ts";
import { EXIT } from "./failure.ts";
import { interrupted } from "./interruption.ts";
import {
  describeAction,
  describeInterrupt,
  describeUsage,
  describeWarnings,
  printEvent,
  printJson,
  toLine,
  toPlain,
} from "./print.ts";

export interface WatchOptions {
  json?: boolean;
  /** Without a terminal, stay until someone answers through the link. */
  wait?: boolean;
  /** A folder for the session's downloads. */
  download?: string;
}

/** Shows a session's progress and asks its interrupts, until it ends or needs a person who is not here. */
export async function watch(server: Server, id: string, options: WatchOptions & { after?: number }): Promise<number> {
  const { belay } = server;
  const leave = new AbortController();
  const session = await followAloud(belay, id, {
    stream: process.stderr,
    after: options.after,
    signal: AbortSignal.any([interrupted, leave.signal]),
    answer(interrupt, signal) {
      if (hasTerminal) return askInTerminal(interrupt, signal);
      if (!options.wait) leave.abort();
      return undefined;
    },
    // The link dies with a service that is about to stop.
    hidesLinks: () => !hasTerminal && !options.wait && server.isOwn(),
  }).catch((error) => {
    if (interrupted.aborted) return belay.cancel(id);
    if (leave.signal.aborted) return belay.get(id);
    throw error;
  });
  // The result comes first, so that a file that cannot be saved does not hide it.
  const exitCode = conclude(session, options);
  if (options.download && session.status !== "cancelled") await saveFiles(belay, session, options.download);
  return exitCode;
}

interface AloudOptions {
  stream: NodeJS.WriteStream;
  after?: number;
  signal: AbortSignal;
  answer(interrupt: Interrupt, signal: AbortSignal): Promise<Answer | undefined> | Answer | undefined;
  hidesLinks?(): boolean;
}

/** Prints events and interrupts in order, and keeps events from writing over an open prompt. */
export function followAloud(belay: Belay, id: string, options: AloudOptions): Promise<Session> {
  const { stream, after, signal } = options;
  const printing = new EventTarget();
  let printedSeq = after ?? 0;
  let asking: Promise<unknown> = Promise.resolve();
  return belay.follow(id, {
    after,
    signal,
    onEvent(event) {
      asking = asking.then(() => printEvent(event, stream));
      printedSeq = event.seq;
      printing.dispatchEvent(new Event("event"));
    },
    async onInterrupt(interrupt, { session, signal, refusal }) {
      while (printedSeq < session.last_seq) await once(printing, "event", { signal });
      const answer = asking.then(() => {
        const shown = options.hidesLinks?.() ? { ...interrupt, respond_url: undefined } : interrupt;
        stream.write(`${refusal ? toLine(refusal.message) : describeInterrupt(shown)}\n`);
        return options.answer(interrupt, signal);
      });
      asking = answer.catch(() => {});
      return answer;
    },
  });
}

function conclude(session: Session, { json, download }: WatchOptions): number {
  const { id, status, result, error, files, writes_in_doubt } = session;
  if (json) printJson(session);
  else if (result)
    console.log(toPlain(result.message) + (result.data == null ? "" : `\n${JSON.stringify(result.data, null, 2)}`));
  if (error)
    console.error(toPlain(`${error.code}: ${error.message}${error.progress ? `\nSo far: ${error.progress}` : ""}`));
  for (const action of result?.actions ?? []) console.error(`action: ${describeAction(action)}`);
  const warnings = describeWarnings(session);
  for (const warning of warnings) console.error(styleText("yellow", `warning: ${warning}`, { stream: process.stderr }));
  if (writes_in_doubt > 0) console.error(`Writes in doubt: ${writes_in_doubt}. See: belay show ${id}`);
  if (files.length > 0 && !download)
    console.error(`Files: ${files.length}. Save them: belay show ${id} --download DIR`);
  console.error(`${id}: ${status}${warnings.length > 0 ? ", with warnings" : ""}. ${describeUsage(session)}.`);

  if (status === "completed") return result?.success ? EXIT.ok : EXIT.unsuccessful;
  if (status === "error") return EXIT.error;
  if (status === "cancelled") return EXIT.cancelled;
  console.error(`Answer with: belay respond ${id} ${suggestAnswer(session)}`.trim());
  return EXIT.waiting;
}

export function suggestAnswer({ interrupt }: Pick<Session, "interrupt">): string {
  if (interrupt?.action?.in_doubt) return "--happened (or --approve to send it again, or --deny)";
  if (interrupt?.kind === "approval")
    return `--approve (or --deny${offersAlways(interrupt.action) ? ", or --always" : ""})`;
  return (
    interrupt?.fields.map(({ name, options, type }) => toLine(`${name}=<${options?.join("|") ?? type}>`)).join(" ") ??
    ""
  );
}
