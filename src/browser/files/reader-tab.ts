// Anyone may have made a PDF or an archive, and one can unfold to any size. So they are taken apart in a tab that can
// reach nothing, and not in the isolate, whose 128 MB all sessions share. The tab also has a canvas for scanned pages.
import { Buffer } from "node:buffer";
import { bundle, hasBundle } from "#bundles";
import { within } from "../../agent/index.ts";
import type { StoredFile } from "../../files/owner-files.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { attach, type Cdp, type Connection, ignore } from "../connection/cdp.ts";
import { SEALED_CONTEXT } from "../gate/fences.ts";
import { inPieces } from "./pieces.ts";
import type { Part, ReaderApi, Wish } from "./reader-api.ts";

const TOO_COMPLEX = `It is too large or too intricate to read within ${LIMITS.read_seconds} s and the browser's memory. The caller still gets it.`;

async function call<Name extends keyof ReaderApi>(
  cdp: Cdp,
  name: Name,
  ...args: Parameters<ReaderApi[Name]>
): Promise<Awaited<ReturnType<ReaderApi[Name]>>> {
  const params = { expression: `reader.${name}(...${JSON.stringify(args)})`, awaitPromise: true, returnByValue: true };
  const { result, exceptionDetails } = await cdp.send("Runtime.evaluate", params, { timeout: 0 });
  if (!exceptionDetails) return result.value;
  const [message = ""] = (exceptionDetails.exception?.description ?? exceptionDetails.text).split("\n", 1);
  throw new Error(message.replace(/^\w*Error: /, "").slice(0, 2000));
}

/** It opens at its first use, and keeps the latest file, so that reading on costs only the next part. */
export class ReaderTab {
  readonly #connection: Connection;
  #context: Promise<string> | undefined;
  #cdp: Promise<Cdp> | undefined;
  #fileId: string | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async read(
    { info, body }: StoredFile,
    wish: Wish,
    { signal, ...options }: Parameters<ReaderApi["read"]>[1] & { signal: AbortSignal },
  ): Promise<Part> {
    this.#cdp ??= this.#open();
    const cdp = await this.#cdp.catch(async (error) => {
      await this.close();
      throw error;
    });
    if (this.#fileId !== info.id) {
      this.#fileId = undefined;
      let isFirst = true;
      for await (const piece of inPieces(body)) {
        signal.throwIfAborted();
        await call(cdp, "addBytes", Buffer.from(piece).toString("base64"), isFirst);
        isFirst = false;
      }
      this.#fileId = info.id;
    }
    const crashed = new Promise<undefined>((resolve) => cdp.once("Inspector.targetCrashed", () => resolve(undefined)));
    const reading = within(signal).race(Promise.race([call(cdp, "read", wish, options), crashed]));
    const part = await within(LIMITS.read_seconds * 1000)
      .race(reading)
      .finally(() => cdp.removeAllListeners("Inspector.targetCrashed"));
    if (part) return part;
    await this.close();
    throw new Error(TOO_COMPLEX);
  }

  async close(): Promise<void> {
    const context = this.#context;
    this.#context = this.#cdp = this.#fileId = undefined;
    const dispose = (browserContextId: string) =>
      this.#connection.send("Target.disposeBrowserContext", { browserContextId });
    await context?.then(dispose).catch(ignore);
  }

  async #open(): Promise<Cdp> {
    const connection = this.#connection;
    const made = connection.send("Target.createBrowserContext", { ...SEALED_CONTEXT, disposeOnDetach: true });
    this.#context = made.then(({ browserContextId }) => browserContextId);
    const place = { url: "about:blank", browserContextId: await this.#context };
    const cdp = await attach(connection, (await connection.send("Target.createTarget", place)).targetId);
    cdp.on("Runtime.bindingCalled", ({ payload: name }) => {
      call(cdp, "giveBundle", name, hasBundle(name) ? bundle(name) : null).catch(ignore);
    });
    await Promise.all([
      cdp.send("Runtime.enable"),
      cdp.send("Runtime.addBinding", { name: "needBundle" }),
      cdp.send("Runtime.evaluate", { expression: bundle("reader.js") }),
    ]);
    return cdp;
  }
}
