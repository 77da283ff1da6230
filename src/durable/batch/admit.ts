import { createHash } from "node:crypto";
import { hashJson, randomId } from "../../crypto/ids.ts";
import { OwnerFiles } from "../../files/owner-files.ts";
import type { BatchRequest } from "../../protocol/batches.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Input } from "../../protocol/inputs.ts";
import { type Key, nameOfRoutine, refuseByPolicy, requireListed } from "../../protocol/key-rights.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { CreateRequest } from "../../protocol/requests.ts";
import type { Routine } from "../../protocol/routines.ts";
import type { Env } from "../env.ts";
import { bindsFields } from "../keys/policy.ts";
import { createInputChecker } from "../routines/input.ts";
import { routinesOf } from "../routines-stub.ts";
import { registryOf } from "../stubs.ts";
import { findReview } from "./decide.ts";
import { fromJson, fromSheet, type Source } from "./source.ts";
import type { NewBatch, State } from "./store.ts";

const FAULTS_NAMED = 5;

export interface BatchCreation {
  id: string;
  owner: string;
  origin: string;
  keyId?: string;
  request: BatchRequest;
}

/** Checks every row. A refusal leaves nothing stored. */
export async function admitBatch(env: Env, { request, ...creator }: BatchCreation): Promise<NewBatch> {
  const { owner } = creator;
  const { routine: name, concurrency, inputs: given = [], file } = request;
  const routine = await routinesOf(env, owner).read(name);
  const bytes = file === undefined ? undefined : await readFile(new OwnerFiles(env.FILES, owner), file);
  const inputs = checkInputs(routine, bytes ? fromSheet(routine, bytes) : fromJson(given));
  const stopped = findReview(routine) ?? null;
  const facts = { ...creator, nonce: randomId("n"), routine: name, routineId: routine.id, concurrency, stopped };
  return { facts, inputs, digests: [hashJson(request), ...(bytes ? [hashWithFile(request, bytes)] : [])] };
}

/** Rows run under the key that started the batch, so another key may retry them only if nothing binds it. */
export function requireRetrying(key: Key | undefined, { keyId, routine }: Pick<State, "keyId" | "routine">): void {
  if (!key || key.id === keyId) return;
  requireListed(key, "routines", nameOfRoutine(routine), "routine");
  if (bindsFields(key.policy) || key.max_cost_usd_per_day !== null)
    refuseByPolicy("batch", "another key started it, so this key's policy and budget would not bind its rows");
}

/** Once its own key is revoked or has expired, a batch goes on under the key that retries it. */
export async function chooseKeyId(
  env: Env,
  { owner, keyId }: Pick<State, "owner" | "keyId">,
  retrier: Key | undefined,
) {
  try {
    return keyId && (await registryOf(env, owner).openKey({ id: keyId })).id;
  } catch (error) {
    if (error instanceof Refusal && error.data.code === "unauthorized") return retrier?.id;
    throw error;
  }
}

/** A caller that starts over uploads its file again, and gets another id for the same rows. */
export async function isSameRequest(env: Env, { owner, request }: BatchCreation, digests: string[]): Promise<boolean> {
  if (digests.includes(hashJson(request))) return true;
  if (request.file === undefined) return false;
  return digests.includes(hashWithFile(request, await readFile(new OwnerFiles(env.FILES, owner), request.file)));
}

function hashWithFile(request: BatchRequest, bytes: Uint8Array): string {
  return hashJson({ ...request, file: { sha256: createHash("sha256").update(bytes).digest("hex") } });
}

async function readFile(files: OwnerFiles, id: string): Promise<Uint8Array> {
  const file = await files.open(id);
  if (!file) {
    const advice = "Upload the CSV with POST /v1/files?name=rows.csv, and give the id that it replies with.";
    throw new Refusal("invalid_request", `file: there is no file of that id. ${advice}`);
  }
  if (file.info.size <= LIMITS.batch_bytes) return new Response(file.body).bytes();
  await file.body.cancel();
  throw new Refusal("too_large", `file: a batch's file may be at most ${LIMITS.batch_bytes} bytes. Split it.`);
}

function checkInputs(routine: Routine, source: Source): Input[] {
  const check = createInputChecker(routine);
  const faults = source.inputs.flatMap((input, index) => {
    const [issue] = CreateRequest.shape.input.safeParse(input).error?.issues ?? [];
    const checked = issue ? { fault: { field: null, cause: issue.message } } : check(input);
    return source.describeFault(index, "fault" in checked ? checked.fault : undefined) ?? [];
  });
  if (faults.length > 0) {
    const more = faults.length > FAULTS_NAMED ? `; and ${faults.length - FAULTS_NAMED} more rows are wrong` : "";
    throw new Refusal("invalid_request", `${faults.slice(0, FAULTS_NAMED).join("; ")}${more}. No row was started.`);
  }
  if (new Set(source.inputs.flatMap(Object.keys)).size > LIMITS.batch_columns)
    throw new Refusal("invalid_request", `A batch's inputs may have ${LIMITS.batch_columns} different fields.`);
  return source.inputs;
}
