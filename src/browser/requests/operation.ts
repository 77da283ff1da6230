import type { Part } from "./body.ts";
import type { Graphql } from "./graphql.ts";

const OPERATION_CHARS = 200;
const HEADERS = ["next-action", "x-amz-target", "soapaction"];
const FIELD = /^\??(action|rest_route|_method)$/;
/** A message over a socket has no address of its own, so more of its fields say what it is. */
const MESSAGE_FIELD = /^(type|event|action|op|method|command|cmd)$/;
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
    valuesOf(isMessage ? MESSAGE_FIELD : FIELD),
  ];
  // A list's "no bulk action" is -1, and a sentence is content.
  const names = sources.map((values) => values.filter((value) => /^["\w/]\S*$/.test(value)));
  const found = names.find((values) => values.length > 0);
  return found ? [...new Set(found)].join(",").replaceAll('"', "").slice(0, OPERATION_CHARS) : null;
}
