declare global {
  var belaySecretFields: WeakSet<Element> | undefined;
  var belayCodeFields: WeakSet<Element> | undefined;
}

// The driver's bundle and the checkpoint's share these sets, through the isolated world that both run in.
globalThis.belaySecretFields ??= new WeakSet();
globalThis.belayCodeFields ??= new WeakSet();

/** Fields that got a secret. A page may reformat it, after which redaction would not know it. */
export const secretFields = globalThis.belaySecretFields;

/** Those of them that got a one-time code, which a checkpoint must not keep. */
export const codeFields = globalThis.belayCodeFields;
