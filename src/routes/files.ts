import { create } from "content-disposition";
import { z } from "zod";
import { randomId } from "../crypto/ids.ts";
import { OwnerFiles, readCharset, refuseLargeFile } from "../files/owner-files.ts";
import { Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";
import { FileInfo } from "../protocol/session.ts";
import { getFile, putFile } from "./mcp/files.ts";
import { define } from "./operation.ts";

const UploadQuery = z.strictObject({
  name: z
    .string()
    .trim()
    .max(LIMITS.name_chars)
    .refine((name) => /^[^\p{Cc}/\\]+$/u.test(name), "must be a file's name, without a folder or control characters"),
});

function missing(): never {
  throw new Refusal("not_found", "There is no such file.");
}

export const files = [
  define("POST /v1/files", "uploadFile", "key", "Store a file for sessions to upload", {
    needs: ["run"],
    query: UploadQuery,
    rawBody: "application/octet-stream",
    reply: FileInfo,
    status: 201,
    tool: putFile,
    handle({ c, owner, query }) {
      if (c.req.header("content-type")?.startsWith("multipart/form-data")) {
        throw new Refusal("invalid_request", "Send the file's own bytes as the body (curl --data-binary), not a form.");
      }
      // Hono's body limit would hold a file of unknown length in memory. `save` counts it as it streams.
      refuseLargeFile(Number(c.req.header("content-length")));
      return new OwnerFiles(c.env.FILES, owner).save(
        randomId("file"),
        query.name,
        c.req.raw.body ?? new Blob([]).stream(),
        { charset: readCharset(c.req.header("content-type")) },
      );
    },
  }),
  define("GET /v1/files/:id", "downloadFile", "key", "A file's bytes, as an attachment", {
    needs: ["read"],
    reply: "application/octet-stream",
    tool: getFile,
    async handle({ c, owner }) {
      const { info, body } = (await new OwnerFiles(c.env.FILES, owner).open(c.req.param("id") ?? "")) ?? missing();
      // A site chose these bytes, so no browser may ever run them on this origin.
      return c.body(body, 200, {
        "content-type": "application/octet-stream",
        "content-length": String(info.size),
        "content-disposition": create(info.name),
        "content-security-policy": "sandbox",
      });
    },
  }),
  define("DELETE /v1/files/:id", "deleteFile", "key", "Erase a file", {
    needs: ["run"],
    async handle({ c, owner }) {
      const stored = new OwnerFiles(c.env.FILES, owner);
      await stored.remove(((await stored.describe(c.req.param("id") ?? "")) ?? missing()).id);
    },
  }),
];
