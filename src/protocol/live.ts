import { z } from "zod";

// The messages of a takeover's live view. They pass between Belay's own page and the session, and are no public API.

/** CDP's bit field: Alt 1, Control 2, Meta 4, Shift 8. */
const modifiers = z.int().min(0).max(15).default(0);
/** In CSS pixels of the remote page. */
const point = { x: z.number(), y: z.number() };

export const LiveInput = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("mouse"),
    action: z.enum(["move", "down", "up"]),
    ...point,
    button: z.enum(["none", "left", "middle", "right"]),
    clicks: z.int().min(0).max(3).default(1),
    modifiers,
  }),
  z.object({ type: z.literal("wheel"), ...point, dx: z.number(), dy: z.number() }),
  z.object({
    type: z.literal("key"),
    action: z.enum(["down", "up"]),
    key: z.string().max(32),
    code: z.string().max(32),
    key_code: z.int().min(0).max(255),
    modifiers,
  }),
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("tab"), id: z.string() }),
  z.object({ type: z.literal("history"), action: z.enum(["back", "forward", "reload"]) }),
  z.object({ type: z.literal("dialog"), accept: z.boolean(), text: z.string().optional() }),
]);
export type LiveInput = z.input<typeof LiveInput>;

export type LiveOutput =
  | { type: "status"; status: "starting" | "live" | "ended" }
  | { type: "frame"; jpeg_base64: string; width: number; height: number }
  | { type: "tabs"; tabs: { id: string; url: string; title: string; active: boolean }[] }
  | { type: "dialog"; dialog: { kind: string; message: string } | null };
