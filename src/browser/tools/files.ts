import { z } from "zod";
import type { StoredFile } from "../../files/owner-files.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { unescapePlaceholders } from "../../protocol/placeholders.ts";
import type { FileInfo } from "../../protocol/session.ts";
import type { Browser } from "../browser.ts";
import { readFilePart } from "../files/file-text.ts";
import { browserTool } from "./define.ts";
import { refuseLarge, toRaw, toValue } from "./value.ts";

const PART_CHARS = 11_000;
export const FileName = z.string().trim().max(1000).describe("A file's id or name");

function listFiles(browser: Browser): string {
  const files = browser.options.files
    .list()
    .map(({ id, name, size }) => `${id} ${JSON.stringify(name)} (${size} bytes)`);
  return files.length > 0 ? `The session's files: ${files.join(", ")}.` : "The session has no files.";
}

function refuseMissing(browser: Browser, idOrName: string): never {
  throw new Error(`There is no file ${JSON.stringify(idOrName)}. ${listFiles(browser)}`);
}

export function findFile(browser: Browser, idOrName: string): FileInfo {
  const file = browser.options.files.list().findLast(({ id, name }) => id === idOrName || name === idOrName);
  return file ?? refuseMissing(browser, idOrName);
}

export async function openFile(browser: Browser, idOrName: string) {
  return (await browser.options.files.open(idOrName)) ?? refuseMissing(browser, idOrName);
}

/** Whether a password opens a file tells its maker something of it. So a secret is tried only on its own sites' files. */
async function revealPassword({ options }: Browser, typed: string, file: StoredFile): Promise<string> {
  let refusal: unknown;
  for (const host of file.isGiven ? [null] : file.hosts?.length ? file.hosts : [""]) {
    try {
      return unescapePlaceholders(options.revealSecrets(typed, host, "file"));
    } catch (error) {
      refusal ??= error;
    }
  }
  await file.body.cancel();
  throw refusal;
}

/** `archive.zip/a/b.csv` names a file within an archive. A stored file's own name has no slash. */
function splitPath(path: string): { file: string; entry?: string } {
  const [file = "", ...inner] = path.split("/");
  return { file, entry: inner.join("/") || undefined };
}

export const readFile = browserTool({
  name: "read_file",
  description:
    'Reads a file of the session: text, CSV, PDF, xlsx, docx, zip, or one file in a zip as "a.zip/path". Shows an image or a scanned page. Without `file`, lists the files.',
  schema: z.object({
    file: FileName.optional(),
    cursor: z.coerce.string().trim().max(40).optional(),
    sheet: z.coerce.string().max(100).optional().describe("Its name, or its number from 1"),
    encoding: z.string().trim().max(40).optional().describe("Of text that is not UTF-8"),
    password: z.string().max(LIMITS.secret_chars).optional().describe("Of a PDF or zip. Takes {{secret:NAME}}"),
  }),
  async run({ file: path, cursor = "", sheet, encoding, password: typed }, browser, { strict, signal }) {
    if (!path)
      return browser.observer.observe([listFiles(browser)], { value: toValue(browser, browser.options.files.list()) });
    const { file, entry } = splitPath(path);
    const stored = await openFile(browser, file);
    const password = typed && (await revealPassword(browser, typed, stored));
    const { info } = stored;
    const options = { cursor, chars: strict ? LIMITS.value_bytes : PART_CHARS, showsImages: !strict, signal };
    const { text, next, image } = await readFilePart(
      browser.reader,
      stored,
      { entry, sheet, encoding, password },
      options,
    );
    const headline = `File ${JSON.stringify(info.name)}, ${info.size} bytes.`;
    if (strict) {
      if (next) throw refuseLarge("The file's text", "The caller still gets the file.");
      if (image) throw new Error("That file is an image, which has no text for a program to read.");
      return browser.observer.observe([headline], { value: toValue(browser, text), raw: toRaw(browser, text ?? "") });
    }
    const same = Object.entries({ sheet, encoding, password }).flatMap(([name, value]) => (value ? name : []));
    const onward =
      next && `More follows: read on with cursor="${next}"${same.map((name) => ` and the same ${name}`).join("")}.`;
    const remarks = [text || image ? "" : "It holds no text.", onward ?? ""];
    const content = { is: "excerpt" as const, lines: text ? [text] : [], remarks };
    return { ...browser.observer.observe([headline], { content }), image };
  },
});
