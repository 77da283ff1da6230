import { basename } from "node:path";
import { type Belay, BelayError, type CreateInput } from "../../client/index.ts";
import { parseOrRefuse } from "../../protocol/errors.ts";
import { CreateRequest } from "../../protocol/requests.ts";
import { type ServerOptions, withServer } from "../connect.ts";
import { prepareFolder } from "../downloads.ts";
import { Failure } from "../failure.ts";
import { readBytes } from "../files.ts";
import { toLine } from "../print.ts";
import { dropUnset, gatherFields, joinInput, type RequestFlags, readInputFlag } from "../request.ts";
import { type WatchOptions, watch } from "../watch.ts";

export interface RunFlags extends ServerOptions, WatchOptions, RequestFlags {
  routine?: string;
  input?: string[];
  file?: string[];
  idempotencyKey?: string;
}

interface Upload {
  name: string;
  bytes: Buffer<ArrayBuffer>;
}

/** Refuses what the service would, before one is started. */
export function buildRequest(task: string | undefined, flags: RunFlags): CreateInput {
  return parseOrRefuse(CreateRequest, { ...gatherFields(task, flags), ...dropUnset({ routine: flags.routine }) });
}

/** An upload stays until it is deleted, so its id is shown, and a refused task takes its uploads back. */
async function create(belay: Belay, request: CreateInput, uploads: Upload[], idempotencyKey?: string) {
  const ids: string[] = [];
  try {
    for (const { name, bytes } of uploads) {
      const { id } = await belay.uploadFile(name, bytes);
      ids.push(id);
      console.error(`Uploaded ${toLine(name)} as ${id}`);
    }
    return await belay.create({ ...request, files: [...(request.files ?? []), ...ids] }, { idempotencyKey });
  } catch (error) {
    // After any other failure the session may exist, and need them.
    const isRefused = error instanceof BelayError && error.status !== undefined && error.status < 500;
    if (isRefused) await Promise.allSettled(ids.map((id) => belay.deleteFile(id)));
    throw error;
  }
}

export function run(words: string[], flags: RunFlags): Promise<number> {
  const request = buildRequest(words.length > 0 ? words.join(" ") : undefined, flags);
  const inputParts = flags.input?.map(readInputFlag);
  const uploads = (flags.file ?? []).map((path) => ({ name: basename(path), bytes: readBytes(path) }));
  if (uploads.length > 0 && flags.idempotencyKey) {
    throw new Failure(
      "--file uploads anew each time, so it cannot go with --idempotency-key. Name file ids in --request.",
    );
  }
  if (flags.download) prepareFolder(flags.download);
  return withServer(flags, async (server) => {
    const { belay } = server;
    if (inputParts) request.input = { ...request.input, ...(await joinInput(belay, request.routine, inputParts)) };
    const { id, duplicate, last_seq } = await create(belay, request, uploads, flags.idempotencyKey);
    if (duplicate)
      console.error("The routine has had this input before (unique_by). Nothing new starts: this is that run.");
    console.error(`Session ${id}`);
    // The steps of an earlier run would read as if they were being taken again.
    return watch(server, id, { ...flags, after: duplicate ? last_seq : 0 });
  });
}
