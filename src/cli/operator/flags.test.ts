import { expect, test } from "vitest";
import { parseSelector } from "../../model/selector.ts";
import { leaseNameOf, parseAddress } from "./flags.ts";

test.for([
  [":8080", { port: 8080 }],
  ["127.0.0.1:0", { host: "127.0.0.1", port: 0 }],
  ["[::1]:9", { host: "::1", port: 9 }],
])("the address %s", ([text, address]) => expect(parseAddress(text)).toEqual(address));

test.for(["", "8080", "::1:9", "host:", "host:65536", "http://host:1"])("%j is no address", (text) => {
  expect(() => parseAddress(text)).toThrow("host:port");
});

test("a selector has one Lease however it is written, from one release to the next", () => {
  const lease = (text) => leaseNameOf(parseSelector(text));
  expect(lease(" ")).toBe("lastrites");
  expect(lease("a=1,b in (x,y)")).toBe("lastrites-6ac138700a");
  expect(lease("b in (y, x), a == 1, a in (1)")).toBe(lease("a=1,b in (x,y)"));
  expect(lease("a!=1")).not.toBe(lease("a=1"));
});
