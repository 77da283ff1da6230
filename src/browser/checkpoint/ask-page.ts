import { bundle } from "#bundles";
import type { Frame } from "../tabs/frame.ts";
import type { CheckpointApi } from "./shape.ts";

/** The document of each frame that has the code already. */
const installed = new WeakMap<Frame, number>();

/** Calls the checkpoint's code inside a frame, in the isolated world. It waits as long as the page hangs. */
export async function askPage<Name extends keyof CheckpointApi>(
  frame: Frame,
  name: Name,
  ...args: Parameters<CheckpointApi[Name]>
): Promise<Awaited<ReturnType<CheckpointApi[Name]>>> {
  const { document } = frame;
  const contextId = await frame.world();
  const code = installed.get(frame) === document ? "" : bundle("checkpoint.js");
  installed.set(frame, document);
  // As text, since CDP is slow to carry a deep value and refuses a very deep one.
  const call = `belayCheckpoint.${name}(...JSON.parse(${JSON.stringify(JSON.stringify(args))}))`;
  const { result, exceptionDetails } = await frame.cdp
    .send("Runtime.evaluate", {
      expression: `${code};Promise.resolve(${call}).then((value) => JSON.stringify(value ?? null))`,
      contextId,
      awaitPromise: true,
    })
    .catch((error) => {
      installed.delete(frame);
      throw error;
    });
  if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
  return JSON.parse(result.value);
}
