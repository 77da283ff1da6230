// The Worker in which `*.workerd.test.ts` files run. Loading Belay's own Worker there would cost more than the tests do.
import { DurableObject } from "cloudflare:workers";

/** Lends a test its empty database. */
export class Empty extends DurableObject {}

export default {};
