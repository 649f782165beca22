import crds from "../../../../examples/rules/across-scopes/crds.yaml";
import objects from "../../../../examples/rules/across-scopes/objects.yaml";
import rule from "../../../../examples/rules/across-scopes/rule.yaml";
import type { Scene } from "../stage.ts";

export const acrossScopes: Scene = {
  title: "Take my cluster-scoped children with me",
  definitions: [crds],
  async prepare(stage) {
    await stage.apply(`${objects}---\n${rule}`);
    await stage.ready("vmagent-rbac");
    return async () => {
      stage.say(
        "Two teams each have a VMAgent named main, with a ClusterRole and binding that no ownerReference can reach.",
      );
      await stage.show("delete vmagent/main -n team-a --timeout=60s");
      for (const kind of ["clusterrolebinding", "clusterrole"])
        await stage.gone(`${kind}/monitoring:team-a:vmagent-main`);
      for (const kind of ["clusterrolebinding", "clusterrole"])
        await stage.kept(`${kind}/monitoring:team-b:vmagent-main`);
    };
  },
};
