// Runs in Belay's isolated world of every frame, where the page's scripts can neither see nor change it.
import type { PageApi } from "../page-api.ts";
import { aim, aimThrough } from "./aim.ts";
import { blob, nameDownload } from "./downloads.ts";
import { commitFill, focus, listenForTyping, planFill, readBack, typeSecret } from "./fill.ts";
import { countNamed, find } from "./find.ts";
import { hintOf } from "./hint.ts";
import { elementOf, GONE, idOf, isRecycled, RECYCLED } from "./nodes.ts";
import { endPress, listenForPresses } from "./press.ts";
import { readOn, readViewport } from "./read.ts";
import { rest } from "./rest.ts";
import { CONTROL_ROLES, identify, roleOf } from "./roles.ts";
import { scroll } from "./scroll.ts";
import { elementAt, findFocus, lineageOf, noteRoot, takeSuspects } from "./tree.ts";
import { addFilePart, giveFile, planUpload } from "./uploads.ts";

const api: PageApi = {
  ...{ readViewport, readOn, find, countNamed, rest },
  ...{ aim, aimThrough, endPress, focus, scroll },
  ...{ planFill, typeSecret, readBack, commitFill },
  ...{ addFilePart, planUpload, giveFile, blob, nameDownload },
  takeSuspects,
  register(node) {
    if (node instanceof ShadowRoot) noteRoot(node);
    return node instanceof Node ? idOf(node) : 0;
  },
  // A blank frame has no host of its own, but the origin of the page that made it.
  hostname: () => URL.parse(origin)?.hostname ?? "",
  identify(id) {
    if (isRecycled(id)) return RECYCLED;
    const element = elementOf(id);
    if (!element) return GONE;
    const identity = identify(element);
    return identity.name ? identity : { ...identity, hint: hintOf(element) };
  },
  identifyAt({ x, y }) {
    endPress();
    const hit = elementAt(x, y);
    return hit && identify(lineageOf(hit).find((element) => CONTROL_ROLES.has(roleOf(element))) ?? hit);
  },
  identifyFocus() {
    const element = findFocus();
    const isNowhere = !element || (element === document.body && !document.body.isContentEditable);
    return isNowhere ? null : { ...identify(element), id: idOf(element) };
  },
};

if (!Object.hasOwn(globalThis, "belay")) {
  Object.defineProperty(globalThis, "belay", { value: api });
  listenForPresses();
  listenForTyping();
}
