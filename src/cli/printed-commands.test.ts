import { Command } from "commander";
import { expect, test } from "vitest";
import { addConnectionFlags } from "./connection.ts";
import { flagsToRepeat, programOf } from "./printed-commands.ts";
import { addProfilesFlag } from "./profiles.ts";

function parse(...words: string[]) {
  const program = new Command("kubectl lastrites").exitOverride();
  addConnectionFlags(program);
  const why = addProfilesFlag(program.command("why"));
  program.parse(["why", ...words], { from: "user" });
  return why;
}

test.each([
  ["-n shop --request-timeout 5", []],
  ["--context prod --kubeconfig a", ["--kubeconfig=a", "--context=prod"]],
  ["--as me --as-group a --as-group b", ["--as=me", "--as-group=a", "--as-group=b"]],
  ["-s https://api.test --token secret --username me --password secret", ["--server=https://api.test"]],
  ["-s https://me:se@cret@api.test:6443", ["--server=https://api.test:6443"]],
  ["-s me:secret@api.test", ["--server=api.test"]],
])("%s is repeated as %j", (line, connection) => {
  expect(flagsToRepeat(parse(...line.split(" "))).connection).toEqual(connection);
});

test("our own commands and Helm's keep the context", () => {
  const why = parse("--context", "my prod", "--profiles", "a.yaml");
  expect(programOf(why)).toBe("kubectl lastrites '--context=my prod'");
  expect(flagsToRepeat(why).helm).toEqual(["--kube-context=my prod"]);
  expect(flagsToRepeat(why).profiles).toEqual(["--profiles=a.yaml"]);
});
