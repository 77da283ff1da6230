import { create } from "content-disposition";
import { type Context, Hono } from "hono";
import { z } from "zod";
import { randomId } from "../crypto/ids.ts";
import { OwnerFiles, refuseLargeFile } from "../files/owner-files.ts";
import { parseOrRefuse, Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";
import { type App, readQuery } from "./context.ts";

const UploadQuery = z.strictObject({
  name: z
    .string()
    .trim()
    .max(LIMITS.name_chars)
    .regex(/^[^\p{Cc}/\\]+$/u, "must be a file's name, without a folder or control characters"),
});

function filesIn(c: Context<App>): OwnerFiles {
  return new OwnerFiles(c.env.FILES, c.var.owner);
}

function missing(): never {
  throw new Refusal("not_found", "There is no such file.");
}

export const files = new Hono<App>()
  .post("/", async (c) => {
    const { name } = parseOrRefuse(UploadQuery, readQuery(c));
    if (c.req.header("content-type")?.startsWith("multipart/form-data")) {
      throw new Refusal("invalid_request", "Send the file's own bytes as the body (curl --data-binary), not a form.");
    }
    refuseLargeFile(Number(c.req.header("content-length")));
    return c.json(await filesIn(c).save(randomId("file"), name, c.req.raw.body ?? new Blob([]).stream()), 201);
  })
  .get("/:id", async (c) => {
    const { info, body } = (await filesIn(c).open(c.req.param("id"))) ?? missing();
    // A site chose these bytes, so no browser may ever run them on this origin.
    return c.body(body, 200, {
      "content-type": "application/octet-stream",
      "content-disposition": create(info.name),
      "content-security-policy": "sandbox",
    });
  })
  .delete("/:id", async (c) => {
    const { id } = (await filesIn(c).describe(c.req.param("id"))) ?? missing();
    await filesIn(c).remove(id);
    return c.body(null, 204);
  });
