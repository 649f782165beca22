import crds from "../../../../examples/rules/across-scopes/crds.yaml";
import objects from "../../../../examples/rules/across-scopes/objects.yaml";
import rule from "../../../../examples/rules/across-scopes/rule.yaml";
import type { Scene } from "../presenter.ts";

export const acrossScopes: Scene = {
  title: "Take my cluster-scoped children with me",
  definitions: [crds],
  async prepare(presenter) {
    await presenter.apply(`${objects}---\n${rule}`);
    await presenter.ready("vmagent-rbac");
    return async () => {
      presenter.say(
        "Two teams each have a VMAgent named main, with a ClusterRole and binding that no ownerReference can reach.",
      );
      await presenter.show("delete vmagent/main -n team-a --timeout=60s");
      for (const kind of ["clusterrolebinding", "clusterrole"])
        await presenter.gone(`${kind}/monitoring:team-a:vmagent-main`);
      for (const kind of ["clusterrolebinding", "clusterrole"])
        await presenter.kept(`${kind}/monitoring:team-b:vmagent-main`);
    };
  },
};
