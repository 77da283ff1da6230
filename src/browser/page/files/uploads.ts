// The browser's disk is out of reach, so uploads are made inside the page.

import type { Obstacle, PageApi } from "../../page-api.ts";
import { sendNode } from "../channel.ts";
import { announce } from "../filling/typing.ts";
import { anyNodeOf, elementOf, GONE, idOf } from "../nodes.ts";
import { nextFrame, watchChanges } from "../rest.ts";
import { takesDrops } from "../roles.ts";
import { shorten } from "../text.ts";
import { elementAt, isWithin, lineageOf, queryAll } from "../tree.ts";
import { answerPicker, cancelPicker, expectPicker, takePicker } from "./pickers.ts";

/** Of each file that is on its way. */
let parts: Blob[][] = [];
const shares = new WeakMap<File, number>();

export const addFilePart: PageApi["addFilePart"] = (base64, file, isFirst) => {
  if (isFirst) parts = [...parts.slice(0, file), []];
  parts[file]?.push(new Blob([Uint8Array.fromBase64(base64)]));
};

function isFileInput(node: unknown): node is HTMLInputElement {
  return node instanceof HTMLInputElement && node.type === "file";
}

function refuse(obstacle: string): Obstacle {
  return { obstacle, lasting: true };
}

export const planUpload: PageApi["planUpload"] = (id) => {
  const element = elementOf(id);
  if (!element) return GONE;
  const inner = element.querySelectorAll("input[type=file]");
  const input = [element, element.closest("label")?.control, inner.length === 1 && inner[0]].find(isFileInput);
  const droppable = lineageOf(element).some(takesDrops);
  if (input) return { by: "input", id: idOf(input), droppable };
  const button = element instanceof HTMLButtonElement || element instanceof HTMLInputElement ? element : undefined;
  if (button?.form && button.type === "submit" && !button.hasAttribute("onclick") && button.matches(":default")) {
    return refuse("it submits its form. Give the ref of the file input or of the button that chooses a file.");
  }
  if (takesDrops(element)) return { by: "drop", id, droppable };
  expectPicker();
  return { by: "click", id, droppable };
};

/** Sites spell one type in several ways, such as image/jpg, text/xml and application/x-zip. */
function fits(kind: string, { name, type }: File): boolean {
  const ending = kind.replace(/^.*\/(x-)?/, ".");
  const isOfType = !kind.startsWith(".") && (type === "" || type.startsWith(kind.replace(/\*.*/, "")));
  return isOfType || name.toLowerCase().endsWith(ending);
}

function findMisfit({ accept, multiple }: { accept: string; multiple: boolean }, files: File[]): Obstacle | undefined {
  if (files.length > 1 && !multiple) return refuse("it takes only one file at a time.");
  const kinds = accept.toLowerCase().match(/[^\s,]+/g);
  const misfit = kinds && files.find((file) => !kinds.some((kind) => fits(kind, file)));
  return misfit
    ? refuse(`it accepts only ${shorten(accept, 500)}, and not ${JSON.stringify(misfit.name)}.`)
    : undefined;
}

function toTransfer(files: File[]): DataTransfer {
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  return transfer;
}

function giveToInput(input: HTMLInputElement, files: File[], adds: boolean) {
  if (input.matches(":disabled")) return refuse("it is disabled.");
  const misfit = findMisfit({ accept: input.accept, multiple: input.multiple || input.webkitdirectory }, files);
  if (misfit) return misfit;
  const earlier = [...(input.files ?? [])].filter((old) => !files.some(({ name }) => name === old.name));
  const kept = adds && input.multiple ? earlier : [];
  const others = queryAll("input[type=file]")
    .filter(isFileInput)
    .filter((other) => other !== input && other.form && other.form === input.form);
  const together = [...kept, ...files, ...others.flatMap((other) => [...(other.files ?? [])])];
  if (together.reduce((sum, item) => sum + (shares.get(item) ?? 0), 0) > 1) {
    return refuse("with it, the form's files would be too large for one request. Send them one at a time.");
  }
  input.files = toTransfer([...kept, ...files]).files;
  if (input.webkitdirectory) sendNode("folder", input);
  announce(input);
  return { kept: kept.length, replaced: earlier.length - kept.length };
}

/** As a person does it: over the zone first, and then onto whatever the page has laid there to take the files. */
async function drop(zone: Element, files: File[]): Promise<boolean> {
  zone.scrollIntoView({ block: "nearest", behavior: "instant" });
  const { x, y, width, height } = zone.getBoundingClientRect();
  const [clientX, clientY] = [x + width / 2, y + height / 2];
  const init = { bubbles: true, cancelable: true, composed: true, dataTransfer: toTransfer(files), clientX, clientY };
  const fire = (target: Element, ...types: string[]) =>
    types.map((type) => !target.dispatchEvent(new DragEvent(type, init))).includes(true);
  const first = elementAt(clientX, clientY);
  const start = first && isWithin(first, zone) ? first : zone;
  const isWelcome = fire(start, "dragenter", "dragover");
  await nextFrame();
  const cover = elementAt(clientX, clientY);
  const isTaken = cover && cover !== first ? fire(cover, "dragenter", "dragover", "drop") : fire(start, "drop");
  if (isTaken || isWelcome) return true;
  return !start.dispatchEvent(new ClipboardEvent("paste", { ...init, clipboardData: toTransfer(files) }));
}

export const giveFiles: PageApi["giveFiles"] = async (id, given, adds) => {
  const files = given.map(({ name, type, share }, at) => {
    const file = new File(parts[at] ?? [], name, { type });
    shares.set(file, share);
    return file;
  });
  parts = [];
  watchChanges();
  const picker = takePicker();
  if (picker) {
    const misfit = findMisfit(picker, files);
    if (misfit) cancelPicker(picker);
    else await answerPicker(picker, files);
    return misfit ?? null;
  }
  if (id === null) return refuse("its file chooser has closed.");
  const node = anyNodeOf(id);
  if (isFileInput(node)) return giveToInput(node, files, adds);
  const zone = elementOf(id);
  if (!zone) return GONE;
  return (await drop(zone, files)) ? null : refuse("it opens no file chooser, and takes no dropped or pasted file.");
};
