import crds from "../../../../examples/rules/ordered-teardown/crds.yaml";
import objects from "../../../../examples/rules/ordered-teardown/objects.yaml";
import rule from "../../../../examples/rules/ordered-teardown/rule.yaml";
import type { Scene } from "../stage.ts";

export const orderedTeardown: Scene = {
  title: "Remove these before that",
  definitions: [crds],
  async prepare(stage) {
    await stage.apply(`${objects}---\n${rule}`);
    await stage.ready("agent-rights");
    return async () => {
      const binding = "rolebinding/work-agent -n edge-1";
      stage.say("An agent needs its RoleBinding to clean up its ManifestWorks, so the RoleBinding must go last.");
      await stage.show(`delete ${binding} --wait=false`);
      await stage.held("agent-rights", binding, /ManagedCluster edge-1/);
      await stage.show("delete managedcluster/edge-1");
      await stage.held("agent-rights", binding, /ManifestWork edge-1\/ingress/);
      await stage.show("delete manifestwork/ingress -n edge-1");
      await stage.gone(binding);
    };
  },
};
