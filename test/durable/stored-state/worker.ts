import { Session as RealSession } from "../../../src/index.ts";

export { Batch, default, Registry, Routines, Schedules, Slots } from "../../../src/index.ts";

/** Waits for a century, where a caller may ask for 30 days, so that the stored session is still waiting when it is opened. */
export class Session extends RealSession {
  start(order, wait, caller) {
    if (!order.request.routine) order.request.limits.wait_seconds = 100 * 365 * 86_400;
    return super.start(order, wait, caller);
  }
}
