import { createHash } from "node:crypto";
import { hashJson, randomId } from "../../crypto/ids.ts";
import { OwnerFiles } from "../../files/owner-files.ts";
import type { BatchRequest } from "../../protocol/batches.ts";
import { Refusal } from "../../protocol/errors.ts";
import {
  fieldsOf,
  findField,
  type Input,
  type InputFault,
  listPlaceholders,
  readTextInput,
} from "../../protocol/inputs.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { CreateRequest } from "../../protocol/requests.ts";
import type { Routine } from "../../protocol/routines.ts";
import type { Env } from "../env.ts";
import { createInputChecker } from "../routines/input.ts";
import { routinesOf } from "../routines-stub.ts";
import { findReview } from "./decide.ts";
import { readSheet, type Sheet } from "./sheet.ts";
import type { NewBatch } from "./store.ts";

const FAULTS_NAMED = 5;

export interface BatchCreation {
  id: string;
  owner: string;
  origin: string;
  request: BatchRequest;
}

/** Inputs, and how their sender would name a row and a column. */
interface Source {
  inputs: Input[];
  nameRow(index: number): string;
  nameColumn(field: string): string;
  findFault?(index: number): InputFault | undefined;
}

/** Checks every row. A refusal leaves nothing stored. */
export async function admitBatch(env: Env, { id, owner, origin, request }: BatchCreation): Promise<NewBatch> {
  const { routine: name, concurrency, inputs: given = [], file } = request;
  const routine = await routinesOf(env, owner).read(name);
  const bytes = file === undefined ? undefined : await readFile(new OwnerFiles(env.FILES, owner), file);
  const inputs = checkInputs(routine, bytes ? fromSheet(routine, bytes) : fromJson(given));
  const stopped = findReview(routine) ?? null;
  const facts = { id, owner, origin, nonce: randomId("n"), routine: name, routineId: routine.id, concurrency, stopped };
  return { facts, inputs, digests: [hashJson(request), ...(bytes ? [hashWithFile(request, bytes)] : [])] };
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

function fromJson(inputs: Input[]): Source {
  return { inputs, nameRow: (index) => `inputs[${index}] (row ${index + 1})`, nameColumn: (field) => field };
}

function fromSheet(
  { input_schema, task, instructions, start_url, unique_by = [] }: Routine,
  bytes: Uint8Array,
): Source {
  const used = [task, instructions, start_url].flatMap(listPlaceholders);
  const fields = [...new Set([...fieldsOf(input_schema).keys(), ...used, ...unique_by])];
  const sheet = readSheet(bytes, fields);
  const inputs = sheet.rows.map(({ cells }) => readTextInput(input_schema, cells));
  return {
    inputs,
    nameRow: (index) => `row ${sheet.rows[index]?.number} of the file (data row ${index + 1})`,
    nameColumn: (field) => sheet.headings.get(field) ?? findField([...sheet.headings.values()], field) ?? field,
    findFault: (index) => findAmbiguousNumber(sheet, sheet.rows[index]?.cells ?? {}, inputs[index] ?? {}),
  };
}

/** Spreadsheets separate by semicolons where a comma marks the decimals, and there 1.234 is over a thousand. */
function findAmbiguousNumber(
  { separator }: Sheet,
  cells: Record<string, string>,
  input: Input,
): InputFault | undefined {
  const found = Object.entries(cells).find(([field, text]) => {
    const ambiguous = separator === ";" ? /^[+-]?[1-9]\d{0,2}\.\d{3}$/ : undefined;
    return typeof input[field] === "number" && ambiguous?.test(text.trim());
  });
  const cause = "its dot may mark thousands or decimals. Write it without the dot, or with a decimal comma";
  return found && { field: found[0], cause };
}

function checkInputs(routine: Routine, source: Source): Input[] {
  const check = createInputChecker(routine);
  const faults = source.inputs.flatMap((input, index) => {
    const [issue] = CreateRequest.shape.input.safeParse(input).error?.issues ?? [];
    const checked = issue ? { fault: { field: null, cause: issue.message } } : check(input);
    const fault = source.findFault?.(index) ?? ("fault" in checked ? checked.fault : undefined);
    if (!fault) return [];
    const column = fault.field === null ? "" : `, column ${JSON.stringify(source.nameColumn(fault.field))}`;
    return `${source.nameRow(index)}${column}: ${fault.cause.replace(/\.$/, "")}`;
  });
  if (faults.length > 0) {
    const more = faults.length > FAULTS_NAMED ? `; and ${faults.length - FAULTS_NAMED} more rows are wrong` : "";
    throw new Refusal("invalid_request", `${faults.slice(0, FAULTS_NAMED).join("; ")}${more}. No row was started.`);
  }
  if (new Set(source.inputs.flatMap(Object.keys)).size > LIMITS.batch_columns)
    throw new Refusal("invalid_request", `A batch's inputs may have ${LIMITS.batch_columns} different fields.`);
  return source.inputs;
}
