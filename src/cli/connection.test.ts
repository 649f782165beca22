import { Command } from "commander";
import { expect, test } from "vitest";
import { addConnectionFlags } from "./connection.ts";

function parse(line: string) {
  const program = new Command().exitOverride().configureOutput({ writeErr: () => {} });
  addConnectionFlags(program);
  const why = program.command("why").argument("[object]");
  program.parse(line.split(" "), { from: "user" });
  return { ...why.optsWithGlobals(), object: why.args[0] };
}

test.each([
  ["why -n shop", { namespace: "shop" }],
  ["why -nshop", { namespace: "shop" }],
  ["why -n=shop", { namespace: "shop" }],
  ["--namespace=shop why", { namespace: "shop" }],
  ["why -s=https://api.test", { server: "https://api.test" }],
  ["why --as me --as-group a,b --as-group=c --as-uid 1", { as: "me", asGroup: ["a,b", "c"], asUid: "1" }],
  ["why --insecure-skip-tls-verify ns/x", { insecureSkipTlsVerify: true, object: "ns/x" }],
  ["why --insecure-skip-tls-verify=true ns/x", { insecureSkipTlsVerify: true, object: "ns/x" }],
  ["why --insecure-skip-tls-verify --insecure-skip-tls-verify=false", { insecureSkipTlsVerify: false }],
  [
    "why --disable-compression --warnings-as-errors=0 -v=6 -v 2 -v3 --v=4 ns/x",
    { disableCompression: true, object: "ns/x" },
  ],
  ["why --as me --as-user-extra a=b --as-user-extra=a=c", { asUserExtra: ["a=b", "a=c"] }],
  ["why --request-timeout 5", { requestTimeout: 5000 }],
  ["why --request-timeout 0", { requestTimeout: 0 }],
  ["why --request-timeout=1m1.5s20ms", { requestTimeout: 61_520 }],
  ["why --request-timeout=1000h", { requestTimeout: 2 ** 31 - 1 }],
])("%s", (line, flags) => {
  expect(parse(line)).toMatchObject(flags);
});

test.each(["--request-timeout=soon", "--request-timeout=-1s", "--request-timeout=", "--insecure-skip-tls-verify=no"])(
  "refuses %s",
  (flag) => expect(() => parse(`why ${flag}`)).toThrow(flag.split("=")[0]),
);
