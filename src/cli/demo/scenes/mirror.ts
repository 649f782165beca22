import { readFileSync } from "node:fs";
import hubCrd from "../../../../examples/mirror/hub-crd.yaml";
import hubRights from "../../../../examples/mirror/hub-rights.yaml";
import memberCrd from "../../../../examples/mirror/member-crd.yaml";
import mirror from "../../../../examples/mirror/mirror.yaml";
import source from "../../../../examples/mirror/source.yaml";
import { startControlPlane } from "../../../testing/index.ts";
import { installDefinitions } from "../local-cluster.ts";
import type { Scene } from "../presenter.ts";

export const acrossClusters: Scene = {
  title: "Delete it here only when it is gone there",
  definitions: [memberCrd],
  async prepare(presenter, onEnd) {
    const starting = startControlPlane({ binDir: presenter.plane.bin, controllerManager: false });
    onEnd(() => starting.then((plane) => plane.stop()));
    const [hub, member] = [presenter.as("hub", await starting), presenter.as("member")];
    await installDefinitions(hub.plane, [hubCrd]);
    await hub.apply(`${source}---\n${hubRights}`);
    const token = (await hub.kubectl("create token member-east -n default")).trim();
    const stringData = { kubeconfig: readFileSync(hub.plane.kubeconfigFor({ token }), "utf8") };
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace: "lastrites-system", name: "hub" },
      stringData,
    };
    await member.kubectl("create namespace lastrites-system");
    await member.apply(`---\n${JSON.stringify(secret)}\n---\n${mirror}`);

    const [original, copy] = ["remotenodeset/orders-east -n shop", "nodeset/orders-east -n shop"];
    const companions = ["secret/orders-login", "service/orders-grpc"];
    await member.until(`get ${companions.join(" ")} ${copy}`);
    const setFinalizers = (names: string[]) =>
      member.kubectl(`patch ${copy} --type=merge -p ${JSON.stringify({ metadata: { finalizers: names } })}`);
    await setFinalizers(["db.example.com/drain"]);
    return async () => {
      presenter.say(
        "A second control plane is the hub. This Mirror copies its RemoteNodeSets here, with what they name:",
      );
      presenter.quote(mirror);
      await member.show(`get ${companions.join(" ")} ${copy} -o name`);
      presenter.say("The copy takes a while to drain. Until then its source stays, and so do its credentials.");
      await hub.show(`delete ${original} --wait=false`);
      await member.until(`get ${copy} -o jsonpath={.metadata.deletionTimestamp}`, Boolean);
      await hub.terminating(original);
      await member.terminating(copy);
      await member.kept(`${companions[0]} -n shop`);
      presenter.say("We finish the drain, in place of a database operator.");
      await setFinalizers([]);
      for (const object of [copy, ...companions.map((one) => `${one} -n shop`)]) await member.gone(object);
      await hub.gone(original);
    };
  },
};
