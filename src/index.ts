export { Registry } from "./durable/registry.ts";
export { Session } from "./durable/session.ts";
export { Slots } from "./durable/slots.ts";
export { app as default } from "./routes/app.ts";
