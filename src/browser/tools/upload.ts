import { z } from "zod";
import { within } from "../../agent/index.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { FileInfo } from "../../protocol/session.ts";
import type { Browser } from "../browser.ts";
import { findChooser, type Receiver, sendFiles, sizeOf } from "../files/give.ts";
import { clickOn, isObstacle } from "../input/mouse.ts";
import { ask, unlessBlocked } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import { again, browserTool, Ref } from "./define.ts";
import { FileName, findFile, openFile } from "./files.ts";
import { findTarget, refuse, type Target } from "./target.ts";

const CHOOSER_MS = 2000;

/** The number of the action that last gave files to each frame. */
const lastUploads = new WeakMap<Frame, number>();

/** The input that the target is or opens, or else the target itself, as a drop zone. */
async function findReceiver(browser: Browser, target: Target): Promise<Receiver> {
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
  return (await findChooser(frame.tab)) ?? target;
}

/** Each file counts once, however it is named. */
function findFiles(browser: Browser, wanted: string[]): FileInfo[] {
  const files = [...new Set(wanted.map((idOrName) => findFile(browser, idOrName)))];
  const size = sizeOf(files);
  if (size > LIMITS.upload_bytes) {
    const subject = files.length > 1 ? "Together the files have" : `${JSON.stringify(files[0]?.name)} has`;
    throw new Error(`${subject} ${size} bytes, and an upload may have ${LIMITS.upload_bytes}. Nothing was sent.`);
  }
  return files;
}

export const upload = browserTool({
  name: "upload",
  description:
    "Gives one of the session's files, or a list of them, to a file input, to the button that opens a file chooser, or to a drop zone.",
  schema: z.object({
    ref: Ref,
    file: z.union([FileName, z.array(FileName).min(1).max(LIMITS.files_per_session)]),
    again,
  }),
  async run({ ref, file }, browser, call) {
    const target = await findTarget(browser, ref, call);
    const files = findFiles(browser, [file].flat());
    const names = files.map(({ name }) => name);
    // A replay has other ids for its files, but the same names.
    const scriptArgs = { file: Array.isArray(file) ? names : names[0] };
    browser.actions.aim(target.frame, { ...target, entered: names.join(", "), args: scriptArgs });
    const { frame, id } = await findReceiver(browser, target);
    const opened = files.map((info) => ({ ...info, open: async () => (await openFile(browser, info.id)).body }));
    const given = await sendFiles(frame, opened, browser.uploadMemory);
    // Once the page has written, it may have sent what the input holds, and would send that again.
    const adds = !Array.isArray(file) && !browser.actions.hasWrittenSince(lastUploads.get(frame) ?? 0);
    browser.beginInput(frame, id === null);
    const outcome = await ask(frame, "giveFiles", id, given, adds).catch(unlessBlocked);
    if (outcome && isObstacle(outcome)) throw refuse(target, "given the file", outcome);
    lastUploads.set(frame, browser.actions.latest?.number ?? 0);
    const others = outcome?.kept
      ? `, beside the ${outcome.kept} that it held`
      : outcome?.replaced
        ? `, in place of the ${outcome.replaced} that it held`
        : "";
    const list = names.map((name) => JSON.stringify(name)).join(", ");
    return { ...(await browser.report(`Gave ${list} to ${target.label}${others}.`)), on: target.on, scriptArgs };
  },
});
