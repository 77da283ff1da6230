import { describe, expect, it } from "vitest";
import { isPrivateHost } from "../../../src/browser/gate/private-address.ts";

describe("a private address", () => {
  const judge = (host) => isPrivateHost(new URL(`http://${host}`).hostname);
  it.each(
    `localhost a.localhost. printer nas.local db.internal 127.1 0x7f000001 2130706433 0.0.0.0 10.1.2.3 172.31.0.1
     192.168.0.1 169.254.0.1 100.64.0.1 [::] [::1] [::ffff:10.0.0.1] [::10.0.0.1] [fd00::1] [fe80::1] [64:ff9b::a00:1]`.split(
      /\s+/,
    ),
  )("includes %s", (host) => expect(judge(host)).toBe(true));
  it.each(["shop.example", "localhost.example", "10.example", "172.32.0.1", "[2606:4700::1]"])("excludes %s", (host) =>
    expect(judge(host)).toBe(false),
  );
});
