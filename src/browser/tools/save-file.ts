import { Buffer } from "node:buffer";
import { z } from "zod";
import { LIMITS } from "../../protocol/limits.ts";
import type { FileStore } from "../browser.ts";
import { addRows, addSheetText, EMPTY, isSheet, type SavedFile } from "../files/saved-text.ts";
import { browserTool } from "./define.ts";
import { redactData } from "./value.ts";

const NOT_CSV = /\.(jsonl?|ndjson|xlsx?|ods|html?|xml|pdf|md|zip)$/i;

const Name = z
  .string()
  .trim()
  .max(LIMITS.name_chars)
  .overwrite((name) => name.replace(/^\.?\//, "").replace(/[\\/\p{Cc}]/gu, "_"))
  .refine((name) => /[^.]/.test(name), "must be a file's name, such as users.csv");

/** The earlier file without its open row, and then the addition. It streams, since the file may be large. */
async function join(files: FileStore, earlier: SavedFile | undefined, addition: string) {
  if (!earlier) return new Blob([addition]).stream();
  const opened = await files.open(earlier.file.id);
  if (!opened) throw new Error(`${JSON.stringify(earlier.file.name)} has been deleted, so nothing was appended.`);
  let left = earlier.file.size - Buffer.byteLength(earlier.ending.openText);
  return opened.body.pipeThrough(
    new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        if (left > 0) stream.enqueue(chunk.subarray(0, left));
        left -= chunk.length;
      },
      flush: (stream) => stream.enqueue(Buffer.from(addition)),
    }),
  );
}

export const saveFile = browserTool({
  name: "save_file",
  description:
    "Saves a file for the caller: `text`, or `rows` (objects or lists), which it writes as CSV. `append` adds to the file of that name.",
  schema: z.strictObject({
    name: Name,
    text: z.string().optional(),
    rows: z.array(z.unknown()).optional(),
    columns: z.array(z.string()).min(1).optional().describe("Which keys to write, in this order"),
    append: z.boolean().optional(),
  }),
  async run({ append, ...given }, browser) {
    const { files } = browser.options;
    const { name, text, rows, columns } = redactData(given, browser.observer.pen.redact);
    if (rows ? text : text === undefined) throw new Error("Give either text or rows.");
    if (columns && !rows) throw new Error("columns goes with rows, and not with text.");
    if (rows && NOT_CSV.test(name))
      throw new Error("rows are written as CSV. Name the file .csv or .tsv, or give text.");
    const earlier = append ? files.findSaved(name) : undefined;
    if (append && !earlier && files.list().some((file) => file.name === name)) {
      throw new Error(
        `${JSON.stringify(name)} is a download or an input, which cannot be appended to. Use another name.`,
      );
    }
    const before = earlier?.ending ?? EMPTY;
    const { text: addition, ending } = rows
      ? addRows(name, before, rows, columns)
      : isSheet(name)
        ? addSheetText(name, before, text ?? "")
        : { text: text ?? "", ending: before };
    if (ending.openRow.length > LIMITS.value_bytes) {
      throw new Error(`The last row is longer than ${LIMITS.value_bytes} characters. Is a quote left open?`);
    }
    const file = await files.stage(name, await join(files, earlier, addition));
    const done = `${earlier ? "Appended to" : "Saved"} ${JSON.stringify(name)}`;
    const observation = browser.observer.observe([`${done}, now ${file.size} bytes. The caller gets it.`], {
      value: file,
    });
    return { ...observation, saved: { file, ending } };
  },
});
