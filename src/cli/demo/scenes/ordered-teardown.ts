import crds from "../../../../examples/rules/ordered-teardown/crds.yaml";
import objects from "../../../../examples/rules/ordered-teardown/objects.yaml";
import rule from "../../../../examples/rules/ordered-teardown/rule.yaml";
import type { Scene } from "../presenter.ts";

export const orderedTeardown: Scene = {
  title: "Remove these before that",
  definitions: [crds],
  async prepare(presenter) {
    await presenter.apply(`${objects}---\n${rule}`);
    await presenter.ready("agent-rights");
    return async () => {
      const binding = "rolebinding/work-agent -n edge-1";
      presenter.say("An agent needs its RoleBinding to clean up its ManifestWorks, so the RoleBinding must go last.");
      await presenter.show(`delete ${binding} --wait=false`);
      await presenter.held("agent-rights", binding, /ManagedCluster edge-1/);
      await presenter.show("delete managedcluster/edge-1");
      await presenter.held("agent-rights", binding, /ManifestWork edge-1\/ingress/);
      await presenter.show("delete manifestwork/ingress -n edge-1");
      await presenter.gone(binding);
    };
  },
};
