import crds from "../../../../examples/rules/in-use/crds.yaml";
import objects from "../../../../examples/rules/in-use/objects.yaml";
import rule from "../../../../examples/rules/in-use/rule.yaml";
import type { Scene } from "../stage.ts";

export const inUse: Scene = {
  title: "Keep it while it is in use",
  definitions: [crds],
  async prepare(stage) {
    await stage.apply(`${objects}---\n${rule}`);
    await stage.ready("tier-in-use");
    return async () => {
      const tier = "nstemplatetier/base -n toolchain";
      stage.say("The Spaces alice and bob use the tier base. This rule is all that we have added:");
      stage.quote(rule);
      stage.say("The delete is accepted, and waits.");
      await stage.show(`delete ${tier} --wait=false`);
      await stage.held("tier-in-use", tier, /alice and .*bob/);
      await stage.show("delete space/alice -n toolchain");
      await stage.held("tier-in-use", tier, /^waits for Space toolchain\/bob$/);
      stage.say("The event that frees the tier releases it.");
      await stage.show("label space/bob -n toolchain toolchain.dev.openshift.com/base-tier-hash-");
      await stage.gone(tier);
    };
  },
};
