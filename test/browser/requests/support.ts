import { readBody } from "../../../src/browser/requests/body.ts";
import { readRequest } from "../../../src/browser/requests/request.ts";

export const SHOP = "https://shop.example";
export const FORM = "application/x-www-form-urlencoded";

/** A request as the gate reads it: a POST by a script, or a GET if it has no `content`. An object goes as JSON. */
export function makeRequest(address, content?, { type = FORM, headers = {}, ...more } = {}) {
  const url = new URL(address, SHOP).href;
  const [text, sentAs] = typeof content === "object" ? [JSON.stringify(content), "application/json"] : [content, type];
  const postDataEntries = [{ bytes: Buffer.from(text ?? "").toString("base64") }];
  const body = readBody({ url, headers: { "Content-Type": sentAs }, postDataEntries });
  const method = content === undefined ? "GET" : "POST";
  return readRequest(
    { method, url, kind: "call", body, readHeader: (name) => headers[name] ?? "", ...more },
    { redact: String, salt: "salt", ignored: [] },
  );
}

export const makeMessage = (content) =>
  makeRequest("wss://shop.example/live", content, { method: "WS", kind: "message" });
