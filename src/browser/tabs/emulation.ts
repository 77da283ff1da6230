// Gives the browser the caller's language, clock and place. Each command lasts only as long as this connection.
import type { Visitor } from "../../protocol/visitor.ts";
import type { Cdp, Connection } from "../connection/cdp.ts";

/** Close enough for a site to take it as a position, and not as a guess. */
const ACCURACY_METRES = 20;

export function emulateInBrowser(connection: Connection, browserContextId: string, visitor: Visitor): Promise<unknown> {
  const permission = { browserContextId, permission: { name: "geolocation" }, setting: "granted" } as const;
  return Promise.all([
    visitor.geolocation && connection.send("Browser.setPermission", permission),
    visitor.ignore_https_errors && connection.send("Security.setIgnoreCertificateErrors", { ignore: true }),
  ]);
}

/** For each tab, cross-site frame and worker, before it runs. One that shares a process has its clock already. */
export function emulateInTarget(cdp: Cdp, type: string, { locale, timezone, geolocation }: Visitor): Promise<unknown> {
  const language = locale?.split("-")[0];
  return Promise.allSettled([
    locale && cdp.send("Emulation.setLocaleOverride", { locale }),
    locale &&
      cdp.send("Network.setUserAgentOverride", {
        userAgent: "",
        acceptLanguage: [...new Set([locale, language])].join(),
      }),
    timezone && cdp.send("Emulation.setTimezoneOverride", { timezoneId: timezone }),
    geolocation &&
      !type.endsWith("worker") &&
      cdp.send("Emulation.setGeolocationOverride", { ...geolocation, accuracy: ACCURACY_METRES }),
  ]);
}
