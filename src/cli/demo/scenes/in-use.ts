import crds from "../../../../examples/rules/in-use/crds.yaml";
import objects from "../../../../examples/rules/in-use/objects.yaml";
import rule from "../../../../examples/rules/in-use/rule.yaml";
import type { Scene } from "../presenter.ts";

export const inUse: Scene = {
  title: "Keep it while it is in use",
  definitions: [crds],
  async prepare(presenter) {
    await presenter.apply(`${objects}---\n${rule}`);
    await presenter.ready("tier-in-use");
    return async () => {
      const tier = "nstemplatetier/base -n toolchain";
      presenter.say("The Spaces alice and bob use the tier base. This rule is all that we have added:");
      presenter.quote(rule);
      presenter.say("The delete is accepted, and waits.");
      await presenter.show(`delete ${tier} --wait=false`);
      await presenter.held("tier-in-use", tier, /alice and .*bob/);
      await presenter.show("delete space/alice -n toolchain");
      await presenter.held("tier-in-use", tier, /^waits for Space toolchain\/bob$/);
      presenter.say("The event that frees the tier releases it.");
      await presenter.show("label space/bob -n toolchain toolchain.dev.openshift.com/base-tier-hash-");
      await presenter.gone(tier);
    };
  },
};
