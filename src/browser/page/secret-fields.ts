declare global {
  var belaySecretFields: WeakSet<Element> | undefined;
}

// The driver's bundle and the checkpoint's share the set, through the isolated world that both run in.
globalThis.belaySecretFields ??= new WeakSet();

/** Fields that got a secret. A page may reformat it, after which redaction would not know it. */
export const secretFields = globalThis.belaySecretFields;
