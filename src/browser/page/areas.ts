// The links of an image map have no boxes of their own.
import type { Point } from "../page-api.ts";

export function listAreas(image: Element): HTMLAreaElement[] {
  const name = image instanceof HTMLImageElement ? image.useMap.slice(1) : "";
  return name
    ? [...document.querySelectorAll<HTMLAreaElement>(`map[name="${CSS.escape(name)}"] area`)].slice(0, 300)
    : [];
}

/** The image that shows an area. */
export function findImage(element: Element): HTMLImageElement | undefined {
  return element instanceof HTMLAreaElement
    ? [...document.images].find((image) => listAreas(image).includes(element))
    : undefined;
}

export function findMiddle(area: Element, image: Element): Point {
  const numbers = (area.getAttribute("coords") ?? "").split(/[\s,]+/).map(Number);
  const corners = area.getAttribute("shape")?.startsWith("circ") ? numbers.slice(0, 2) : numbers;
  const mean = (axis: number) =>
    corners.reduce((sum, value, index) => sum + (index % 2 === axis ? value : 0), 0) / (corners.length / 2);
  const { x, y } = image.getBoundingClientRect();
  return { x: x + mean(0), y: y + mean(1) };
}
