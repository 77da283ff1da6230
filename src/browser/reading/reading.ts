// Reads a tab across its frames: each frame gives its own lines, and they are put where the frame's element is.

import type { Format, Line, Position, Reading } from "../page-api.ts";
import { ask, Blocked, findBlock, findOwner, revealClosedRoots, tell } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import type { Place } from "./refs.ts";

export interface Row extends Line {
  frame: Frame;
}

export interface Rows {
  rows: Row[];
  more: boolean;
}

const MAX_FRAMES = 25;

async function readFrame<R extends Reading>(frame: Frame, read: (frame: Frame) => Promise<R>): Promise<R> {
  let reading = await read(frame);
  for (let round = 0; round < 4 && reading.suspects && (await revealClosedRoots(frame)); round++) {
    reading = await read(frame);
  }
  return reading;
}

/** Makes every shadow root of the frame known there, as an outline does for those that it passes. True if any was new. */
export async function revealRoots(frame: Frame): Promise<boolean> {
  let hasNew = false;
  for (let round = 0; round < 4; round++) {
    const { found, suspects } = await ask(frame, "surveyRoots");
    const hasClosed = suspects && (await revealClosedRoots(frame));
    hasNew ||= found || hasClosed;
    if (!hasClosed) break;
  }
  return hasNew;
}

export async function findChild({ frame, id }: Place): Promise<Frame | undefined> {
  const children = [...frame.tab.frames.values()].filter(({ parentId }) => parentId === frame.id).slice(0, 200);
  const owners = await Promise.all(children.map(findOwner));
  return children[owners.indexOf(id)];
}

interface Stitching {
  read(frame: Frame): Promise<Reading>;
  /** A frame that was not read to its end ends the whole reading, so that a cursor can go on from there. */
  inOrder?: boolean;
  framesLeft: number;
}

async function stitch(frame: Frame, reading: Reading, stitching: Stitching): Promise<Rows> {
  const rows: Row[] = [];
  let { more } = reading;
  for (const line of reading.lines) {
    const row = { ...line, frame };
    rows.push(row);
    const child = line.role === "iframe" ? await findChild(row) : undefined;
    if (!child) continue;
    if (child.hangs.length > 1) {
      row.state = "[not responding]";
      continue;
    }
    if (stitching.framesLeft-- <= 0) {
      if (stitching.inOrder) return { rows, more: true };
      row.state = "[not read: use read_page with its ref]";
      continue;
    }
    try {
      const inner = await stitch(child, await readFrame(child, stitching.read), stitching);
      if (inner.rows.length > 0) row.state = undefined;
      for (const { depth, distance, ...rest } of inner.rows) {
        rows.push({ ...rest, depth: depth + line.depth + 1, distance: line.distance || distance });
      }
      if (inner.more && stitching.inOrder) return { rows, more: true };
      more ||= inner.more;
    } catch (error) {
      if (error instanceof Blocked && !error.isHang && error.reason !== "replaced") throw error;
      row.state = error instanceof Blocked && error.isHang ? "[not responding]" : "[still loading]";
    }
  }
  return { rows, more };
}

export async function readViewport(main: Frame) {
  const read = async (frame: Frame) => {
    const viewport = frame.settled?.viewport;
    frame.settled = undefined;
    if (!viewport || findBlock(frame.tab)) return ask(frame, "readViewport");
    void tell(frame, "keepReading");
    return viewport;
  };
  const reading = await readFrame(main, read);
  const { rows, more } = await stitch(main, reading, { read, framesLeft: MAX_FRAMES });
  const inView = new Set(rows.filter(({ distance }) => distance === 0).map(({ frame }) => frame));
  for (const frame of main.tab.frames.values()) frame.inView = inView.has(frame);
  return { ...reading, rows, more };
}

export interface Range {
  format: Format;
  chars: number;
  /** Reads no further than this element, or this frame if it has no id. */
  root: { frame: Frame; id?: number };
  from?: Position & { frame: Frame };
}

export async function readOn({ format, chars, root, from }: Range): Promise<Rows> {
  let left = chars;
  const read = async (frame: Frame, options?: { root?: number; from?: Position }) => {
    const reading = await ask(frame, "readOn", { format, chars: Math.max(left, 500), ...options });
    if (!options) left -= reading.lines.reduce((sum, { name }) => sum + name.length, 0);
    return reading;
  };
  const all: Row[] = [];
  let frame = from?.frame ?? root.frame;
  let position: Position | undefined = from && { id: from.id, part: from.part };
  for (;;) {
    const options = { root: frame === root.frame ? root.id : undefined, from: position };
    const reading = await readFrame(frame, (own) => read(own, options));
    const { rows, more } = await stitch(frame, reading, { read, inOrder: true, framesLeft: MAX_FRAMES });
    all.push(...rows);
    const ownerId = more || frame === root.frame ? undefined : await findOwner(frame);
    if (ownerId === undefined || !frame.parent) return { rows: all, more };
    frame = frame.parent;
    position = { id: ownerId, after: true };
  }
}

export async function find(root: Range["root"], query: string): Promise<Rows & { matches: number }> {
  const counts = new Map<Frame, number>();
  const read = async (frame: Frame) => {
    const reading = await ask(frame, "find", query, frame === root.frame ? root.id : undefined);
    counts.set(frame, reading.matches);
    return reading;
  };
  const { rows, more } = await stitch(root.frame, await readFrame(root.frame, read), {
    read,
    framesLeft: MAX_FRAMES * 2,
  });
  // A frame's line comes only so that the frame is searched, unless it matched or holds a match.
  const isIdle = (row: Row, next?: Row) =>
    row.role === "iframe" && row.distance > 0 && (next?.frame ?? row.frame) === row.frame;
  const matches = [...counts.values()].reduce((sum, count) => sum + count, 0);
  return { rows: rows.filter((row, index) => !isIdle(row, rows[index + 1])), more, matches };
}
