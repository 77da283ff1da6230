import { z } from "zod";

export const Check = z.object({ name: z.string(), ok: z.boolean(), detail: z.string() });
export type Check = z.infer<typeof Check>;

export const Diagnosis = z.object({ ok: z.boolean(), checks: z.array(Check) });
export type Diagnosis = z.infer<typeof Diagnosis>;
