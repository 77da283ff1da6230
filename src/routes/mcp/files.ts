// MCP speaks JSON, so a file travels as text or as base64.
import { Buffer, isUtf8 } from "node:buffer";
import { parse } from "content-disposition";
import mime from "mime";
import { z } from "zod";
import { LIMITS } from "../../protocol/limits.ts";
import type { Tool } from "../operation.ts";

export const putFile: Tool = {
  name: "file_put",
  description:
    "Stores `text` or `base64` as a file. Give its id in browser_start's `files`, or as batch_start's `file`.",
  annotations: { destructiveHint: false },
  input: z
    .strictObject({
      name: z.string(),
      text: z.string().optional(),
      base64: z
        .string()
        .overwrite((typed) => typed.replace(/^data:[^,]*;base64,|\s/g, ""))
        .refine((typed) => /^[\w+/-]*={0,2}$/.test(typed), "must be base64")
        .optional(),
    })
    .refine(({ text, base64 }) => (text === undefined) !== (base64 === undefined), "Give either text or base64."),
  toRequest: ({ text, base64, ...query }) => ({
    query,
    body: text === undefined ? Buffer.from(String(base64), "base64") : String(text),
  }),
};

export const getFile: Tool = {
  name: "file_get",
  description: "Gives a file of result.files, as text or else as a resource.",
  annotations: { readOnlyHint: true },
  async toResult(reply, path) {
    if (Number(reply.headers.get("content-length")) > LIMITS.mcp_file_bytes) {
      await reply.body?.cancel();
      const text = `too_large: MCP gives files of up to ${LIMITS.mcp_file_bytes} bytes. Get this one by HTTP: GET ${path}`;
      return { isError: true, content: [{ type: "text", text }] };
    }
    const bytes = Buffer.from(await reply.arrayBuffer());
    const { filename: name = "" } = parse(reply.headers.get("content-disposition") ?? "attachment").parameters;
    const about = { type: "text", text: JSON.stringify({ name, size: bytes.length }) } as const;
    if (isUtf8(bytes) && !bytes.includes(0)) return { content: [about, { type: "text", text: bytes.toString() }] };
    const mimeType = mime.getType(name) ?? "application/octet-stream";
    const resource = { uri: `belay:${path}`, mimeType, blob: bytes.toString("base64") };
    return { content: [about, { type: "resource", resource }] };
  },
};
