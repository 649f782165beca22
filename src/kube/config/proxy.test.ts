import { expect, test } from "vitest";
import { proxyFor } from "./proxy.ts";

const PROXY = "http://proxy.test:3128";

test.each([
  ["api.example.test", "", true],
  ["api.example.test", "*", false],
  ["api.example.test", "example.test", false],
  ["example.test", "example.test", false],
  ["badexample.test", "example.test", true],
  ["example.test", ".example.test", true],
  ["api.example.test", "other.test, *.EXAMPLE.test", false],
  ["api.example.test", "example.test:443", false],
  ["api.example.test:6443", "example.test:443", true],
  ["192.0.2.7", "192.0.2.0/24", false],
  ["192.0.2.7", "192.0.2.8/29,192.0.2.0/99,2.7", true],
  ["192.0.2.7:6443", "192.0.2.7:6443", false],
  ["[2001:db8::1]", "2001:db8::/32", false],
  ["[2001:db8::1]", "2001:db8:0::1", false],
  ["[2001:db8::1]:6443", "[2001:db8::1]:443", true],
  ["localhost", "", false],
  ["127.1.2.3", "", false],
  ["[::1]", "", false],
])("%s with NO_PROXY=%s is proxied: %s", (host, NO_PROXY, proxied) => {
  const proxy = proxyFor(new URL(`https://${host}`), undefined, { HTTPS_PROXY: PROXY, NO_PROXY });
  expect(proxy).toBe(proxied ? PROXY : undefined);
});

test.each([
  ["https", { https_proxy: "proxy.test:3128" }, PROXY],
  ["https", { HTTPS_PROXY: PROXY, https_proxy: "other.test" }, PROXY],
  ["https", { HTTP_PROXY: PROXY }, undefined],
  ["http", { HTTP_PROXY: PROXY }, PROXY],
  ["https", { HTTPS_PROXY: PROXY, no_proxy: "api.test" }, undefined],
])("%s with %j", (scheme, env, expected) => {
  expect(proxyFor(new URL(`${scheme}://api.test`), undefined, env)).toBe(expected);
});

test("proxy-url wins over the environment, NO_PROXY included", () => {
  expect(proxyFor(new URL("https://localhost"), PROXY, { HTTPS_PROXY: "other.test", NO_PROXY: "*" })).toBe(PROXY);
});

test("an unusable proxy is refused without being quoted", () => {
  expect(() => proxyFor(new URL("https://api.test"), "ftp://me:secret@proxy.test", {})).toThrow(
    /^proxy-url must be an http:\/\/, https:\/\/ or socks5:\/\/ URL$/,
  );
});
