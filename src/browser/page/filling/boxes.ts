// A code that is spread over a row of boxes. Pages move the focus along it in many ways or not at all, so Belay does.
import type { FillPlan, PageApi } from "../../page-api.ts";
import { idOf } from "../nodes.ts";
import { secretFields } from "../secret-fields.ts";
import { hidesValue } from "../states.ts";
import { boxOf, isShown, isWithin, lineageOf, queryAll } from "../tree.ts";
import { readBackWith } from "./typing.ts";

const BOXES = "input:is(:not([type]), [type=text], [type=tel], [type=number], [type=password])";
const MAX_BOX_CHARS = 6;
const MAX_BOX_PIXELS = 90;
const CODE_WORDS = /otp|one-time|code|\bpin|digit|verif|token|mfa|2fa/i;

/** Finds them anew each time, since a page may redraw them at each key. */
let listBoxes = (): HTMLInputElement[] => [];

function listAll(): HTMLInputElement[] {
  return queryAll(BOXES).filter((box): box is HTMLInputElement => box instanceof HTMLInputElement && isShown(box));
}

function isBox(input: HTMLInputElement): boolean {
  return input.maxLength > 0 ? input.maxLength <= MAX_BOX_CHARS : boxOf(input).width <= MAX_BOX_PIXELS;
}

/** How much each box takes. A row of quantities has small boxes too, so without stated lengths it must speak of a code. */
function findLengths(
  boxes: HTMLInputElement[],
  holder: Element,
  code: string,
  isSecret: boolean,
): number[] | undefined {
  const stated = boxes.map(({ maxLength }) => maxLength);
  if (stated.reduce((sum, length) => sum + (length > 0 ? length : Infinity), 0) === code.length) return stated;
  if (boxes.length !== code.length || boxes.length < 4) return undefined;
  const words = (holder.parentElement ?? holder).outerHTML.slice(0, 3000);
  return isSecret || CODE_WORDS.test(words) || stated.includes(1) ? boxes.map(() => 1) : undefined;
}

/** `target` is one of the boxes, or what holds them. */
export function planBoxes(target: Element, value: string, isSecret: boolean): FillPlan | undefined {
  const code = value.replace(/[\s-]/g, "");
  if (!/^[\p{L}\d]{3,34}$/u.test(code) || (target instanceof HTMLInputElement && !isBox(target))) return undefined;
  const all = listAll();
  for (const holder of lineageOf(target).take(target instanceof HTMLInputElement ? 7 : 1)) {
    const boxes = all.filter((box) => isWithin(box, holder));
    if (!boxes.every(isBox)) return undefined;
    const lengths = boxes.length > 1 && findLengths(boxes, holder, code, isSecret);
    if (!lengths || !boxes[0]) continue;
    const start = all.indexOf(boxes[0]);
    listBoxes = () => {
      const now = boxes.every(({ isConnected }) => isConnected) ? undefined : listAll();
      return now ? (now.length === all.length ? now.slice(start, start + boxes.length).filter(isBox) : []) : boxes;
    };
    const id = idOf(target);
    readBackWith(id, () => {
      const now = listBoxes();
      if (isSecret) for (const box of now) secretFields.add(box);
      const held = now.map((box) => box.value).join("");
      return now.length > 0
        ? { value: held === code ? value : held, hidden: now.some(hidesValue), spread: true }
        : null;
    });
    const letters = [...code];
    return { by: "boxes", id, pieces: lengths.map((length) => letters.splice(0, length).join("")) };
  }
  return undefined;
}

export const focusBox: PageApi["focusBox"] = (index) => {
  const box = listBoxes()[index];
  box?.focus();
  box?.select();
  return box?.matches(":focus") ?? false;
};
