import { CHECKPOINT_LIMITS, type Items } from "./shape.ts";

/** Past the limit the largest items go first: logins are small, and caches are large. */
export function fitItems(items: Items): Items {
  let chars = CHECKPOINT_LIMITS.storage;
  return items
    .toSorted((one, other) => one.value.length - other.value.length)
    .filter(({ name, value }) => {
      chars -= name.length + value.length;
      return chars >= 0;
    });
}
