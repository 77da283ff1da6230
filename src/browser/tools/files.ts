import { Buffer } from "node:buffer";
import { getMimeType } from "hono/utils/mime";
import { z } from "zod";
import { within } from "../../agent/index.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Browser } from "../browser.ts";
import { readFilePart } from "../files/file-text.ts";
import { clickOn, isObstacle } from "../input/mouse.ts";
import type { Place } from "../reading/refs.ts";
import { ask, registerNode, unlessBlocked } from "../tabs/ask.ts";
import { again, browserTool, Ref } from "./define.ts";
import { findTarget, refuse, type Target } from "./target.ts";
import { refuseLarge, toRaw, toValue } from "./value.ts";

const CHOOSER_MS = 2000;
/** A message above 32 MiB would close the socket to the browser. */
const MESSAGE_BYTES = 28 * 1024 * 1024;
const PART_BYTES = 512 * 1024;
const FileName = z.string().trim().max(1000).describe("A file's id or name");

function listFiles(browser: Browser): string {
  const files = browser.options.files
    .list()
    .map(({ id, name, size }) => `${id} ${JSON.stringify(name)} (${size} bytes)`);
  return files.length > 0 ? `The session's files: ${files.join(", ")}.` : "The session has no files.";
}

async function openFile(browser: Browser, idOrName: string) {
  const file = await browser.options.files.open(idOrName);
  if (!file) throw new Error(`There is no file ${JSON.stringify(idOrName)}. ${listFiles(browser)}`);
  return file;
}

/** The input that the target is or opens, or else the target itself, as a drop zone. */
async function findReceiver(browser: Browser, target: Target): Promise<Place> {
  const { frame } = target;
  const plan = await ask(frame, "planUpload", target.id);
  if (isObstacle(plan)) throw refuse(target, "given the file", plan);
  if (plan.by !== "click") return { frame, id: plan.id };
  const outcome = await clickOn(browser, target);
  if (isObstacle(outcome)) throw refuse(target, "given the file", outcome);
  await within(plan.droppable ? CHOOSER_MS / 4 : CHOOSER_MS).until(
    browser.tabs.changes,
    () => frame.tab.chooser !== undefined,
  );
  const { chooser } = frame.tab;
  const owner = chooser && frame.tab.frames.get(chooser.frameId);
  return owner ? { frame: owner, id: await registerNode(owner, chooser.backendNodeId) } : target;
}

/** Chrome shows the gate a body twice in one message: in base64, and as escaped text without the invalid bytes. */
function measureMessage(bytes: Buffer): number {
  const text = JSON.stringify(bytes.toString().replaceAll("\ufffd", ""));
  return (bytes.length * 4) / 3 + text.length + 5 * text.replace(/[ -~]+/g, "").length;
}

/** Gives the share of the gate's largest message that the bytes would take. */
async function sendBytes({ frame }: Place, body: ReadableStream<Uint8Array>): Promise<number> {
  let share = 0;
  await ask(frame, "addFilePart", "", true);
  let chunks: Uint8Array[] = [];
  const flush = async () => {
    const bytes = Buffer.concat(chunks);
    chunks = [];
    share += measureMessage(bytes) / MESSAGE_BYTES;
    if (share > 1) throw new Error("A file with such content is too large to check at this size. Nothing was sent.");
    for (let at = 0; at < bytes.length; at += PART_BYTES) {
      await ask(frame, "addFilePart", bytes.toString("base64", at, at + PART_BYTES), false);
    }
  };
  for await (const chunk of body) {
    chunks.push(chunk);
    if (chunks.reduce((sum, { length }) => sum + length, 0) >= PART_BYTES) await flush();
  }
  await flush();
  return share;
}

export const upload = browserTool({
  name: "upload",
  description: "Gives one of the session's files to a file input, to the button that opens one, or to a drop zone.",
  schema: z.object({ ref: Ref, file: FileName, again }),
  async run({ ref, file }, browser, call) {
    const target = await findTarget(browser, ref, call);
    const { info, body } = await openFile(browser, file);
    const name = JSON.stringify(info.name);
    try {
      if (info.size > LIMITS.upload_bytes) {
        throw new Error(
          `${name} has ${info.size} bytes, and an upload may have ${LIMITS.upload_bytes}. Nothing was sent.`,
        );
      }
      browser.actions.aim(target.frame, { ...target, entered: info.name, args: { file: info.name } });
      const receiver = await findReceiver(browser, target);
      const share = await sendBytes(receiver, body);
      await browser.uploadMemory.expect(receiver.frame, info.size, share * MESSAGE_BYTES);
      browser.beginInput(receiver.frame, false);
      const type = getMimeType(info.name.toLowerCase())?.split(";")[0] ?? "";
      const obstacle = await ask(receiver.frame, "giveFile", receiver.id, { name: info.name, type, share }).catch(
        unlessBlocked,
      );
      if (obstacle) throw refuse(target, "given the file", obstacle);
    } finally {
      if (!body.locked) await body.cancel();
    }
    // A replay has other ids for its files, but the same names.
    const observation = await browser.report(`Gave ${name} to ${target.label}.`);
    return { ...observation, on: target.on, scriptArgs: { file: info.name } };
  },
});

export const readFile = browserTool({
  name: "read_file",
  description: "Reads a text, CSV or PDF file of the session, or shows an image. Without `file`, lists the files.",
  schema: z.object({ file: FileName.optional(), cursor: z.coerce.string().max(40).optional() }),
  async run({ file, cursor }, browser, { strict, signal }) {
    if (!file)
      return browser.observer.observe([listFiles(browser)], { value: toValue(browser, browser.options.files.list()) });
    const { info, body } = await openFile(browser, file);
    const chars = strict ? LIMITS.value_bytes : undefined;
    const { text, next, image } = await readFilePart(info, body, { cursor, chars, signal });
    const headline = `File ${JSON.stringify(info.name)}, ${info.size} bytes.`;
    if (strict) {
      if (next) throw refuseLarge("The file's text", "The caller still gets the file.");
      if (image) throw new Error("That file is an image, which has no text for a program to read.");
      return browser.observer.observe([headline], { value: toValue(browser, text), raw: toRaw(browser, text ?? "") });
    }
    const onward = next ? `More follows: read on with cursor="${next}".` : "";
    const [lines, remarks] = text ? [[text], [onward]] : [[], ["It holds no text.", onward]];
    const content = image ? undefined : ({ is: "excerpt", lines, remarks } as const);
    return {
      ...browser.observer.observe([headline], { content }),
      image,
    };
  },
});
