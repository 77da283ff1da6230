// A batch's rows as one CSV file.
import { accepts } from "hono/accepts";
import type { BatchRow, RowPage } from "../protocol/batches.ts";
import { writeCsv } from "../protocol/csv.ts";
import type { Context } from "./request.ts";

/** Without it, Excel reads UTF-8 as the computer's own encoding. */
const BYTE_ORDER_MARK = "\uFEFF";

type Column = [heading: string, read: (row: BatchRow) => unknown];
type Fields = { input: string[]; data: string[] };

export function wantsCsv(c: Context): boolean {
  const json = "application/json";
  return accepts(c, { header: "Accept", supports: [json, "text/csv"], default: json }) === "text/csv";
}

const readOwn = (record: unknown, name: string) => Object.getOwnPropertyDescriptor(record ?? {}, name)?.value;

function listColumns(fields: Fields): Column[] {
  /** Whatever of the data has no column of its own. */
  function readOtherData({ result }: BatchRow): unknown {
    const data = result?.data;
    if (typeof data !== "object" || data === null || Array.isArray(data)) return data;
    const others = Object.entries(data).filter(([name]) => !fields.data.includes(name));
    return others.length > 0 ? Object.fromEntries(others) : null;
  }
  const outcome: Column[] = [
    ["status", (row) => row.status],
    ...fields.data.map((name): Column => [`data.${name}`, (row) => readOwn(row.result?.data, name)]),
    ["data", readOtherData],
    ["message", (row) => row.result?.message],
    ["error", ({ error }) => error && `${error.code}: ${error.message}`],
    ["warnings", (row) => row.result?.warnings?.map(({ message }) => message).join("\n")],
    ["session_id", (row) => row.session_id],
  ];
  const taken = ["index", ...outcome.map(([heading]) => heading)];
  const toHeading = (name: string) => (taken.includes(name) || name.startsWith("input.") ? `input.${name}` : name);
  const inputs = fields.input.map((name): Column => [toHeading(name), (row) => readOwn(row.input, name)]);
  return [["index", (row) => row.index], ...inputs, ...outcome];
}

/** Holds one page at a time. If a later page cannot be read, the stream breaks, so no one takes a part for the whole. */
export async function streamRowsCsv(fields: Fields, readPage: (cursor?: string) => Promise<RowPage>) {
  const columns = listColumns(fields);
  const encoder = new TextEncoder();
  const header = BYTE_ORDER_MARK + writeCsv([columns.map(([heading]) => heading)]);
  let page = await readPage();
  return new ReadableStream<Uint8Array>({
    start: (stream) => stream.enqueue(encoder.encode(header)),
    async pull(stream) {
      const text = writeCsv(page.rows.map((row) => columns.map(([, read]) => read(row))));
      const cursor = page.next_cursor;
      if (cursor !== null) page = await readPage(cursor);
      stream.enqueue(encoder.encode(text));
      if (cursor === null) stream.close();
    },
  });
}
