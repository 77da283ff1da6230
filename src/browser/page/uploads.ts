// The browser's disk is out of reach, so uploads are made inside the page.

import type { PageApi } from "../page-api.ts";
import { announce } from "./fill.ts";
import { anyNodeOf, elementOf, GONE, idOf } from "./nodes.ts";
import { watchChanges } from "./rest.ts";
import { takesDrops } from "./roles.ts";
import { shorten } from "./text.ts";
import { lineageOf, queryAll } from "./tree.ts";

let parts: Blob[] = [];
const shares = new WeakMap<File, number>();

export const addFilePart: PageApi["addFilePart"] = (base64, isFirst) => {
  if (isFirst) parts = [];
  parts.push(new Blob([Uint8Array.fromBase64(base64)]));
};

function isFileInput(node: unknown): node is HTMLInputElement {
  return node instanceof HTMLInputElement && node.type === "file";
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
    return {
      obstacle: "it submits its form. Give the ref of the file input or of the button that chooses a file.",
      lasting: true,
    };
  }
  return { by: takesDrops(element) ? "drop" : "click", id, droppable };
};

function accepts(input: HTMLInputElement, { name, type }: File): boolean {
  const kinds = input.accept
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const fits = (kind: string) =>
    kind.startsWith(".") ? name.toLowerCase().endsWith(kind) : type === "" || type.startsWith(kind.replace(/\*.*/, ""));
  return kinds.length === 0 || kinds.some(fits);
}

export const giveFile: PageApi["giveFile"] = (id, { name, type, share }) => {
  const node = anyNodeOf(id);
  const file = new File(parts, name, { type });
  shares.set(file, share);
  parts = [];
  watchChanges();
  const dataTransfer = new DataTransfer();
  if (isFileInput(node)) {
    if (node.matches(":disabled")) return { obstacle: "it is disabled.", lasting: true };
    if (!accepts(node, file)) return { obstacle: `it accepts only ${shorten(node.accept, 500)}.`, lasting: true };
    const earlier = node.multiple ? [...(node.files ?? [])].filter((other) => other.name !== name) : [];
    const others = queryAll("input[type=file]")
      .filter(isFileInput)
      .filter((other) => other !== node && other.form && other.form === node.form);
    const together = [...earlier, file, ...others.flatMap((other) => [...(other.files ?? [])])];
    if (together.reduce((sum, item) => sum + (shares.get(item) ?? 0), 0) > 1) {
      return {
        obstacle: "with it, the form's files would be too large for one request. Send them one at a time.",
        lasting: true,
      };
    }
    for (const item of [...earlier, file]) dataTransfer.items.add(item);
    node.files = dataTransfer.files;
    announce(node);
    return null;
  }
  const zone = elementOf(id);
  if (!zone) return GONE;
  dataTransfer.items.add(file);
  const { x, y, width, height } = zone.getBoundingClientRect();
  const init = {
    dataTransfer,
    bubbles: true,
    cancelable: true,
    composed: true,
    clientX: x + width / 2,
    clientY: y + height / 2,
  };
  const taken = ["dragenter", "dragover", "drop"].map((event) => !zone.dispatchEvent(new DragEvent(event, init)));
  return taken.includes(true)
    ? null
    : { obstacle: "it opens no file chooser and takes no dropped file.", lasting: true };
};
