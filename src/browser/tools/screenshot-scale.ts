// A provider shrinks a large image without saying so, and the model's points then miss. So Belay shrinks it first.
import type { Viewport } from "../tabs/tabs.ts";

/** The most that every Claude model takes as it is. */
const MAX_EDGE = 1568;
const MAX_PIXELS = 1_150_000;
const DISTANCES = ["x", "y", "to_x", "to_y", "pixels"];

/** The pixels of a screenshot for each pixel of the page. */
export function chooseScale({ width, height }: Viewport): number {
  const fitting = Math.min(1, MAX_EDGE / Math.max(width, height), Math.sqrt(MAX_PIXELS / (width * height)));
  return Math.floor(fitting * 100) / 100;
}

export function scaleSize({ width, height }: Viewport, scale: number): Viewport {
  return { width: Math.round(width * scale), height: Math.round(height * scale) };
}

/** Those of a call's arguments that are in a screenshot's pixels, in the page's. Nothing if they are the same. */
export function toPagePixels(args: unknown, scale: number): Record<string, number> | undefined {
  const converted = Object.entries(Object(args)).flatMap(([key, value]) =>
    DISTANCES.includes(key) && typeof value === "number" ? [[key, Math.round(value / scale)] as const] : [],
  );
  return scale !== 1 && converted.length > 0 ? Object.fromEntries(converted) : undefined;
}

/** For the system prompt. */
export function describeScale(viewport: Viewport): string | undefined {
  const scale = chooseScale(viewport);
  if (scale === 1) return undefined;
  return `Screenshots show the ${viewport.width}x${viewport.height} viewport at ${scale} of its size. Give click, hover, drag and scroll the screenshot's pixels. All code that you write, its calls of those tools included, works in the page's own pixels: there, divide a screenshot's x and y by ${scale}.`;
}
