// Finds where a press hits an element, or what is in the way.
import type { Obstacle, PageApi, Point } from "../page-api.ts";
import { findImage, findMiddle } from "./areas.ts";
import { hintOf } from "./hint.ts";
import { findHoverHost } from "./hover.ts";
import { isInert } from "./layers.ts";
import { elementOf, GONE, idOf, nodeOf } from "./nodes.ts";
import { arm, hasMoved, reaches } from "./press.ts";
import { followRedraw } from "./redraws.ts";
import { nextFrame, watchChanges } from "./rest.ts";
import { CONTROL_ROLES, identify, statedRoleOf } from "./roles.ts";
import { isDisabled } from "./states.ts";
import { readText } from "./text.ts";
import { boxOf, elementAt, findFocus, is, isShown, isWithin, lineageOf, listAnimations, readOwn } from "./tree.ts";

const SPOTS = [0.5, 0.15, 0.85].flatMap((y) => [0.5, 0.1, 0.9].map((x) => ({ x, y })));
const PLACEMENT = /(^|[\s;])(transform|translate|inset|left|right|top|bottom|margin-(left|right|top|bottom))\s*:/;

/** What a person sees of an element that may itself be invisible. */
function labelsOf(element: Element): Element[] {
  const image = findImage(element);
  if (image) return [image];
  const isToggle = element instanceof HTMLInputElement && ["checkbox", "radio", "file"].includes(element.type);
  return isToggle ? [...(element.labels ?? [])] : [];
}

function findSpot(node: Node, target: Element): Point | undefined {
  const image = findImage(target);
  if (image) return [findMiddle(target, image)].find(({ x, y }) => elementAt(x, y) === target);
  const own = node instanceof Element ? [...node.getClientRects()] : [];
  const boxes = [...own, ...labelsOf(target).map(boxOf), ...(own.length === 0 ? [boxOf(node)] : [])];
  // An element of no size can still show its children.
  if (boxes.every((box) => box.width * box.height === 0))
    boxes.push(...[...readOwn(target, "children")].slice(0, 5).map(boxOf));
  for (const box of boxes.slice(0, 8)) {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (right - left < 1 || bottom - top < 1) continue;
    const points = SPOTS.map(({ x, y }) => ({
      x: Math.floor(left + (right - left) * x),
      y: Math.floor(top + (bottom - top) * y),
    }));
    const findPoint = (isStrict: boolean) => points.find(({ x, y }) => reaches(elementAt(x, y), target, isStrict));
    // A mere wrapper around a button means that button. One with a name of its own is something else.
    const point = (target.hasAttribute("aria-label") ? findPoint(true) : undefined) ?? findPoint(false);
    if (point) return point;
  }
  return undefined;
}

function nameCover(hit: Element | null, target: Element): Obstacle {
  if (!hit) return { obstacle: "it lies outside the page's visible area, and scrolling does not bring it in." };
  if (isWithin(target, hit)) {
    const isDeaf = getComputedStyle(target).pointerEvents === "none";
    return {
      obstacle: isDeaf
        ? "it takes no clicks (pointer-events: none)."
        : "it is cut off or has no size. Open what holds it first.",
    };
  }
  const layers = lineageOf(hit)
    .filter((element) => !isWithin(target, element))
    .toArray();
  const cover = layers.findLast((element) => getComputedStyle(element).position !== "static") ?? hit;
  const { role, name } = identify(cover);
  const words = name || readText(cover, 100) || hintOf(cover);
  const what = `${role === "text" ? `a <${cover.localName.slice(0, 60)}>` : role} ${JSON.stringify(words)}`;
  return { obstacle: `it is covered by ${what}. Close that first.` };
}

export function findObstacle(element: Element, needsEnabled: boolean): Obstacle | undefined {
  if (![element, ...labelsOf(element)].some(isShown))
    return { obstacle: "it is hidden now. Open or hover over what holds it first." };
  if (isInert(element))
    return { obstacle: "it is inert, behind a dialog or in a part that is switched off. Close the dialog first." };
  if (!needsEnabled || !isDisabled(element)) return undefined;
  // Forms often check a field, and enable their button, only when the focus leaves it.
  const focus = findFocus();
  if (focus instanceof HTMLInputElement || focus instanceof HTMLTextAreaElement) focus.blur();
  return { obstacle: "it is disabled. Something else on the page may have to be done first." };
}

async function waitUntilStill(element: Element): Promise<void> {
  for (let frames = 0, still = 0; frames < 90 && still < 2; frames++) {
    const before = element.getBoundingClientRect();
    await nextFrame();
    still = hasMoved(element, before) ? 0 : still + 1;
  }
}

function isAnimated(element: Element): boolean {
  return listAnimations().some(({ effect, playState }) => {
    const moved = effect instanceof KeyframeEffect && playState === "running" ? effect.target : null;
    return moved && Number.isFinite(effect?.getComputedTiming().endTime) && isWithin(element, moved);
  });
}

/** Motion by script is in no list of animations. Its sign is a position in a style attribute. */
function isPlacedByScript(element: Element): boolean {
  return lineageOf(element).some((part) =>
    PLACEMENT.test(readOwn(part, "attributes").getNamedItem("style")?.value ?? ""),
  );
}

/** A list that takes no typing keeps a speck of an input for the keyboard. The mouse uses the box around it. */
export function findFace(element: Element): Element | undefined {
  if (!is(element, "input[role=combobox]") || !isShown(element) || isDisabled(element)) return undefined;
  const face = lineageOf(element)
    .take(4)
    .find((part) => Math.min(boxOf(part).width, boxOf(part).height) > 2);
  return face && boxOf(face).height <= 80 ? face : undefined;
}

export const aim: PageApi["aim"] = async (id, options) => {
  followRedraw(id);
  const meant = elementOf(id);
  const face = meant && findFace(meant);
  const [node, element] = [face ?? nodeOf(id), face ?? meant];
  if (!node || !element) return GONE;
  watchChanges();
  if (options.press && element instanceof HTMLSelectElement && !element.multiple && element.size < 2) {
    return {
      obstacle: "its list opens outside the page. Use fill with an option's label; a wrong one lists them all.",
      lasting: true,
    };
  }
  const obstacle = findObstacle(element, options.press === true);
  const host = !isShown(element) || boxOf(element).right < -scrollX ? findHoverHost(element) : undefined;
  if (host && !options.stay && !host.matches(":hover"))
    return { ...(obstacle ?? nameCover(null, element)), hoverId: idOf(host) };
  if (obstacle) return obstacle;
  if (options.steady || isAnimated(element) || isPlacedByScript(element)) await waitUntilStill(element);
  if (!node.isConnected) return { ...GONE, lasting: false };
  let point = findSpot(node, element);
  const shown = [element, ...labelsOf(element)].findLast((part) => boxOf(part).width > 1) ?? element;
  // The centre is clear of most sticky bars, and one of the edges of the rest.
  for (const block of ["center", "end", "start", "center"] as const) {
    if (point || options.stay) break;
    shown.scrollIntoView({ block, inline: "center", behavior: "instant" });
    await nextFrame();
    // A list that is drawn anew as it scrolls has the element in view by now.
    if (!node.isConnected) return aim(id, { ...options, stay: true });
    point = findSpot(node, element);
  }
  if (!point) {
    const box = boxOf(shown);
    const hit = elementAt(box.x + box.width / 2, box.y + box.height / 2);
    // A styled checkbox is often drawn by a sibling that lies over it, within a wrapper that takes the click.
    const wrapper = element.parentElement;
    const isStyled = hit && wrapper?.contains(hit) && is(element, "input") && !CONTROL_ROLES.has(statedRoleOf(hit));
    if (!isStyled || !wrapper || boxOf(wrapper).height > 80) return nameCover(hit, element);
    if (options.press) arm(wrapper);
    return { x: Math.floor(box.x + box.width / 2), y: Math.floor(box.y + box.height / 2) };
  }
  if (options.press) arm(element);
  return point;
};

export const aimThrough: PageApi["aimThrough"] = (id, inner, isPress) => {
  const frame = elementOf(id);
  if (!(frame instanceof HTMLElement)) return GONE;
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const locate = () => {
    const box = frame.getBoundingClientRect();
    const scale = box.width / (frame.offsetWidth || 1);
    return {
      x: box.x + (frame.clientLeft + Number.parseFloat(paddingLeft) + inner.x) * scale,
      y: box.y + (frame.clientTop + Number.parseFloat(paddingTop) + inner.y) * scale,
    };
  };
  const point = locate();
  const hit = elementAt(point.x, point.y);
  if (hit === frame) {
    if (isPress) arm(frame);
    return point;
  }
  // The driver tries again, by when the browser knows where the frame has moved to.
  frame.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  scrollBy({ top: locate().y - innerHeight / 2, behavior: "instant" });
  return nameCover(hit, frame);
};
