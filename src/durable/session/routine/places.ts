// A place is where a write goes, whichever record it is about. Code on trial may write only to places of earlier runs.
import { toEndpoint, withoutQuery } from "../../../browser/gate/url-pattern.ts";
import { hashJson } from "../../../crypto/ids.ts";
import type { Write } from "../../../protocol/actions.ts";
import type { Input } from "../../../protocol/inputs.ts";

/** As a site would put a name into an address. */
function toSlug(text: string): string {
  const decoded = new URLSearchParams(`=${text.replaceAll("&", "%26")}`).get("") ?? text;
  return (decoded.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("-");
}

function listValues(value: unknown): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(listValues);
  // "owner/repository" takes two parts of a path.
  return typeof value === "string" ? [value, ...value.split("/")] : [];
}

/**
 * The write's place, and the same with each part of the path that holds an input put as that input's name: a site that
 * has /alice/repo where another has /repos/7 would otherwise never let a trial pass.
 */
export function placesOf({ method, url, operation }: Pick<Write, "method" | "url" | "operation">, input: Input = {}) {
  const fields = Object.entries(input).sort(([one], [other]) => (one < other ? -1 : 1));
  const names = new Map(fields.flatMap(([name, value]) => listValues(value).map((text) => [toSlug(text), name])));
  const generalise = (path: string) =>
    path.replace(/(?<=[^/]\/|^\/)[^/]+/g, (part) => {
      const name = names.get(toSlug(part) || part);
      return name === undefined ? part : `:input:${encodeURIComponent(name)}`;
    });
  const toPlace = (address: string, operation: string) => hashJson([toEndpoint(method, address), operation]);
  return [toPlace(url, operation ?? ""), toPlace(generalise(withoutQuery(url)), generalise(operation ?? ""))];
}
