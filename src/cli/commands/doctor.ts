import { styleText } from "node:util";
import { type ServerOptions, withServer } from "../connect.ts";
import { EXIT } from "../failure.ts";
import { interrupted } from "../interruption.ts";
import { printJson, toLine } from "../print.ts";

export function doctor(url: string | undefined, flags: ServerOptions): Promise<number> {
  return withServer({ ...flags, url: url ?? flags.url }, async ({ belay }) => {
    const diagnosis = await belay.doctor({ signal: interrupted });
    const width = Math.max(...diagnosis.checks.map(({ name }) => name.length));
    if (flags.json) printJson(diagnosis);
    else {
      for (const { name, ok, detail } of diagnosis.checks) {
        const mark = ok ? styleText("green", "ok    ") : styleText("red", "FAILED");
        console.log(`${mark}  ${toLine(name).padEnd(width)}  ${toLine(detail, 1000)}`);
      }
      const settings = Object.entries(diagnosis.settings ?? {}).map((pair) => pair.join("="));
      const command = `Node ${process.version} on ${process.platform}`;
      console.log(
        `\nBelay ${toLine(diagnosis.version ?? "0.1.0")}, checked at ${new Date().toISOString()} from ${command}.`,
      );
      if (settings.length > 0) console.log(`Settings: ${toLine(settings.join(" "), 2000)}`);
    }
    return diagnosis.ok ? EXIT.ok : EXIT.unsuccessful;
  });
}
