import type { Part } from "./body.ts";
import type { Graphql } from "./graphql.ts";

const OPERATION_CHARS = 200;
const HEADERS = ["next-action", "x-amz-target", "soapaction"];
const FIELD = /^\??(action|rest_route|_method)$/;
/** A message over a socket has no address of its own, so more of its fields say what it is. */
const MESSAGE_FIELD = /^(type|event|action|op|method|command|cmd)$/;
/** Where Socket.IO and Phoenix put the event's name in their lists. */
const EVENT_PLACE = /^\[[03]\]$/;
const PERSISTED = /^(\[\d+\]\.)?(extensions\.persistedQuery\.|(doc_id|documentId|queryId)$)/;

interface Source {
  parts: Part[];
  graphql?: Graphql;
  isMessage: boolean;
  readHeader(name: string): string;
}

/** What tells a request from the others at its endpoint. Several names are joined by commas. */
export function findOperation({ parts, graphql, isMessage, readHeader }: Source): string | null {
  if (graphql) return graphql.kind === "mutation" ? graphql.fields.join(",") : null;
  const valuesOf = (name: RegExp) => parts.filter((part) => name.test(part.name)).map(({ value }) => value);
  const isPersisted = valuesOf(PERSISTED).length > 0;
  const isRpc = valuesOf(/^(\[\d+\]\.)?jsonrpc$/).length > 0;
  const sources = [
    HEADERS.map(readHeader),
    isPersisted ? valuesOf(/^(\[\d+\]\.)?(operationName|fb_api_req_friendly_name)$/) : [],
    isPersisted ? valuesOf(PERSISTED).filter((value) => value.length > 3) : [],
    isRpc ? valuesOf(/^(\[\d+\]\.)?method$/) : [],
    isMessage && valuesOf(/^arguments\b/).length > 0 ? valuesOf(/^target$/) : [],
    valuesOf(isMessage ? MESSAGE_FIELD : FIELD),
    isMessage
      ? valuesOf(EVENT_PLACE)
          .filter((value) => /^(?!null$)[a-z]/i.test(value))
          .slice(0, 1)
      : [],
  ];
  // A list's "no bulk action" is -1, and a sentence is content.
  const names = sources.map((values) => values.filter((value) => /^["\w/]\S*$/.test(value)));
  const found = names.find((values) => values.length > 0);
  return found ? [...new Set(found)].join(",").replaceAll('"', "").slice(0, OPERATION_CHARS) : null;
}
