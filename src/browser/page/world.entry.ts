// Runs in Belay's isolated world of every frame, where the page's scripts can neither see nor change it.

import type { PageApi } from "../page-api.ts";
import { aim, aimThrough } from "./aim.ts";
import { send } from "./channel.ts";
import { findControlAt, findFocused, findPressed, viewOf } from "./control-view.ts";
import { blob, nameDownload } from "./files/downloads.ts";
import { listenForOffers } from "./files/offers.ts";
import { listenForPickers } from "./files/pickers.ts";
import { addFilePart, giveFiles, planUpload } from "./files/uploads.ts";
import { focusBox } from "./filling/boxes.ts";
import { copyText, pasteText } from "./filling/editor.ts";
import { findOption } from "./filling/list.ts";
import { focus, planFill, planFirst } from "./filling/plan.ts";
import {
  awaitTyped,
  commitFill,
  endTyping,
  followFocus,
  hasLostKeys,
  listenForTyping,
  readBack,
  typeSecret,
} from "./filling/typing.ts";
import { find } from "./find.ts";
import { hintOf } from "./hint.ts";
import { endInput } from "./input-end.ts";
import { listPlaces } from "./nearest.ts";
import { elementOf, GONE, idOf, isRecycled, RECYCLED } from "./nodes.ts";
import { listenForEdits } from "./originals.ts";
import { readPageText } from "./pieces.ts";
import { endPress, listenForPresses } from "./press.ts";
import { readOn, readViewport } from "./read.ts";
import { followRedraw, markShown, markTarget } from "./redraws.ts";
import { keepReading, rest } from "./rest.ts";
import { identify } from "./roles.ts";
import { scroll } from "./scroll.ts";
import { readWholeText } from "./seen-text.ts";
import { listenForTraffic, settle } from "./settle.ts";
import { shrinkJpeg } from "./shrink.ts";
import { readTable } from "./table-data.ts";
import { findTables } from "./tables.ts";
import { noteRoot, surveyRoots, takeSuspects } from "./tree.ts";
import { findNamed } from "./twins.ts";
import { MONEY } from "./wording.ts";

const SUMS_AT_AN_END = 10;

const api: PageApi = {
  ...{ readViewport, readOn, find, findNamed, listPlaces, rest, readText: readPageText },
  ...{ aim, aimThrough, endPress, focus, scroll },
  ...{ planFill, planFirst, typeSecret, readBack, commitFill, awaitTyped, followFocus, hasLostKeys },
  ...{ focusBox, pasteText, copyText, findOption },
  ...{ endInput, settle, keepReading },
  ...{ addFilePart, planUpload, giveFiles, blob, nameDownload, shrinkJpeg },
  ...{ findTables, readTable, readWholeText, surveyRoots, takeSuspects },
  async aimFirst(id) {
    endTyping();
    return isRecycled(id) ? RECYCLED : aim(id, { press: true });
  },
  beginAction(number, chars) {
    markShown();
    send("action", { number });
    return chars > 0 ? readPageText(chars) : "";
  },
  listMoney(chars) {
    const sums = readPageText(chars).match(MONEY) ?? [];
    return sums.filter((_, at) => at < SUMS_AT_AN_END || at >= sums.length - SUMS_AT_AN_END);
  },
  register(node) {
    if (node instanceof ShadowRoot) noteRoot(node);
    return node instanceof Node ? idOf(node) : 0;
  },
  // A blank frame has no host of its own, but the origin of the page that made it.
  hostname: () => URL.parse(origin)?.hostname ?? "",
  identify(id) {
    followRedraw(id);
    if (isRecycled(id)) return RECYCLED;
    const element = elementOf(id);
    if (!element) return GONE;
    markTarget(id, element);
    const identity = identify(element);
    return { ...identity, ...viewOf(element, identity), ...(!identity.name && { hint: hintOf(element) }) };
  },
  identifyAt(point) {
    void endPress();
    const element = findControlAt(point);
    return element ? { ...identify(element), id: idOf(element), view: viewOf(element).view } : null;
  },
  identifyFocus() {
    const element = findFocused();
    return element ? { ...identify(element), id: idOf(element) } : null;
  },
  viewControl(of) {
    const element = "id" in of ? elementOf(of.id) : "point" in of ? findControlAt(of.point) : findFocused();
    return element ? viewOf("key" in of ? findPressed(of.key, element) : element).view : null;
  },
};

if (!Object.hasOwn(globalThis, "belay")) {
  Object.defineProperty(globalThis, "belay", { value: api });
  listenForPresses();
  listenForTyping();
  listenForEdits();
  listenForTraffic();
  listenForOffers();
  listenForPickers();
}
