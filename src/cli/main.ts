import { CommanderError } from "commander";
import { BelayError } from "../client/index.ts";
import { Refusal } from "../protocol/errors.ts";
import { EXIT, Failure } from "./failure.ts";
import { interrupt, interrupted } from "./interruption.ts";
import { toLine } from "./print.ts";
import { program } from "./program.ts";

function toExitCode(error: unknown): number {
  if (error instanceof Failure) return error.exitCode;
  if (error instanceof Refusal) return EXIT.usage;
  if (!(error instanceof BelayError)) return EXIT.unavailable;
  const isServers =
    ["unreachable", "bad_reply"].includes(error.code) || error.status === 429 || (error.status ?? 0) >= 500;
  return isServers ? EXIT.unavailable : EXIT.usage;
}

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, interrupt);
// A reader that has gone, as in `belay list | head -1`, is no reason to drop the task.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  else if (interrupted.aborted && error instanceof Error && error.name === "AbortError")
    process.exitCode = EXIT.cancelled;
  else {
    console.error(`belay: ${toLine(error instanceof Error ? error.message : String(error), 1000)}`);
    process.exitCode = toExitCode(error);
  }
}
