import { expect, test } from "vitest";
import { graphOf, held, make, operator } from "../../../test/support/cases-offline.ts";
import { installed, recordOf, releaseWith } from "../../../test/support/helm.ts";
import { uninstallOf } from "../../graph/sources/inventories/helm.ts";
import { objectsThat } from "../../graph/tool-run.ts";
import { refOf } from "../../model/object.ts";
import { describeHandOver, withHandOver } from "./release.ts";
import { schedule } from "./schedule.ts";

const { pod, ...parts } = operator("shop/kiln-operator", "example.com");
const controller = Object.values(parts);
const kiln = held(make("example.com/v1 Kiln", "team/big"), "example.com/cool", "kiln-operator");
const crd = make("CustomResourceDefinition", "kilns.example.com", {
  spec: { group: "example.com", names: { kind: "Kiln" }, versions: [{ name: "v1", storage: true }] },
});

test.each([
  ["an object of the release that needs its operator", [kiln, ...controller], [], [], ["Kiln"]],
  ["another team's instance of its CRD", [crd, ...controller], [], [kiln], ["Kiln"]],
  ["nothing for an instance that stays", controller, [], [kiln], []],
  ["nothing if the operator stays", [kiln], [], controller, []],
  ["nothing that Helm may leave", controller, [kiln], [], []],
])("before Helm starts, it deletes %s", (_, members, unmarked, others, early) => {
  const release = releaseWith([...members, ...unmarked]);
  const graph = graphOf([recordOf(), pod, ...members.map(installed), ...unmarked, ...others]);
  const targets = objectsThat(uninstallOf(graph, release, "Background"), "deleted").map(refOf);
  const { waves, stuck } = describeHandOver(
    withHandOver(schedule(graph, targets, "Background")),
    release,
    "Background",
  );
  expect(waves.slice(0, -1).flatMap(({ deletes }) => deletes.map(({ object }) => object.kind))).toEqual(early);
  expect(stuck.map(({ object }) => object.kind)).toEqual(unmarked.map(({ kind }) => kind));
});
