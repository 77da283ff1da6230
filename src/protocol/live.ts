import { z } from "zod";
import { LIMITS } from "./limits.ts";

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
  z.object({ type: z.literal("login"), login: z.object({ username: z.string(), password: z.string() }).nullable() }),
  z.object({ type: z.literal("copy") }),
  z.object({ type: z.literal("pick"), value: z.string() }),
  z.object({
    type: z.literal("file_piece"),
    index: z
      .int()
      .min(0)
      .max(LIMITS.files_per_session - 1),
    name: z.string().max(LIMITS.name_chars),
    base64: z.string(),
  }),
  /** Ends the pieces. No size means that the chooser was cancelled. */
  z.object({ type: z.literal("files"), sizes: z.array(z.int()) }),
]);
export type LiveInput = z.input<typeof LiveInput>;

export interface Picker {
  type: string;
  value: string;
  min: string;
  max: string;
}

/** `over`: the link's own page says why. After the others, the person can take control again. */
export type LiveEnding = "over" | "idle" | "lost";

export type LiveOutput =
  | { type: "status"; status: "starting" | "live" }
  | { type: "status"; status: "ended"; reason: LiveEnding }
  | { type: "login"; origin: string | null }
  | { type: "chooser"; isOpen: boolean }
  | { type: "picker"; picker: Picker | null }
  /** These two answer one viewer's input, and a viewer who comes later is not sent them. */
  | { type: "copied"; text: string }
  | { type: "notice"; text: string }
  | { type: "frame"; jpeg_base64: string; width: number; height: number }
  | { type: "tabs"; tabs: { id: string; url: string; title: string; active: boolean }[] }
  | { type: "dialog"; dialog: { kind: string; message: string } | null };
