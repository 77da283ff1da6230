export { Batch } from "./durable/batch.ts";
export { Registry } from "./durable/registry.ts";
export { Routines } from "./durable/routines.ts";
export { Schedules } from "./durable/schedules.ts";
export { Session } from "./durable/session.ts";
export { Slots } from "./durable/slots.ts";
export { app as default } from "./routes/app.ts";
