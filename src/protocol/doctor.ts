import { z } from "zod";

export const Check = z.object({ name: z.string(), ok: z.boolean(), detail: z.string() });
export type Check = z.infer<typeof Check>;

export const Diagnosis = z.object({
  ok: z.boolean(),
  version: z.string().optional().describe("The version of Belay that the service runs."),
  settings: z.record(z.string(), z.string()).optional().describe('Those in force. A private value reads "(set)".'),
  checks: z.array(Check),
});
export type Diagnosis = z.infer<typeof Diagnosis>;
