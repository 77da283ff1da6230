import { BaseSequencer, type TestSpecification } from "vitest/node";

/** The files that take longest, in that order. Vitest knows times only from an earlier run in the same folder. */
const SLOW = [
  "browser/pages/settling",
  "durable/approvals",
  "agent/service",
  "measure/chaos",
  "routes/events",
  "durable/recovery",
  "browser/checkpoint/checkpoint",
  "browser/gate/hold",
  "browser/gate/gate",
  "durable/actions/policy",
  "durable/program/programs",
  "cli/",
  "browser/pages/",
  "web/",
  "measure/",
  "durable/",
  "routes/",
];

function rank({ moduleId }: TestSpecification): number {
  const index = SLOW.findIndex((start) => moduleId.includes(`/test/${start}`));
  // A worker serves one project, so a file of another project in between would cost a new worker.
  return moduleId.endsWith(".workerd.test.ts") ? -1 : index < 0 ? SLOW.length : index;
}

/** Starts the slow files first, so that the run does not end with one of them running alone. */
export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).sort((one, other) => rank(one) - rank(other));
  }
}
