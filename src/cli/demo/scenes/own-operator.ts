import crd from "../../../../examples/monitoring-agent/crd.yaml";
import rbac from "../../../../examples/monitoring-agent/rbac.yaml";
import { connect } from "../../../lifecycle/connect.ts";
import { Kubelet } from "../kubelet.ts";
import { monitoringIn, OPERATOR, RUN_OPERATOR } from "../monitoring.ts";
import { selfPath } from "../playground.ts";
import type { Scene, Stage } from "../stage.ts";

const NODE = "stand-in";
const roleOf = (namespace: string) => `clusterrole/monitoring-agent:${namespace}:metrics`;

async function install(stage: Stage, namespace: string): Promise<void> {
  await stage.kubectl(`create namespace ${namespace}`);
  await stage.kubectl(`apply -n ${namespace} -f -`, monitoringIn(namespace, NODE));
  await stage.until(`wait --for=condition=Applied agent/metrics -n ${namespace} --timeout=5s`);
}

export const preview: Scene = {
  title: "plan: see the hang before it happens",
  definitions: [crd],
  async prepare(stage, props) {
    const client = connect({ kubeconfig: stage.plane.kubeconfig });
    const kubelet = new Kubelet(stage.plane, client, NODE, [selfPath(), ...RUN_OPERATOR]);
    props.own({ stop: () => kubelet.stop().then(() => client.close()) });
    await Promise.all([kubelet.start(), stage.apply(rbac)]);
    await install(stage, "blue");
    return async () => {
      stage.say("The namespace blue holds an Agent, and the operator that has to clean up after it.");
      await stage.show(`get deployment/${OPERATOR} agent/metrics -n blue -o name`);
      await stage.lastrites("plan ns/blue", 2, "will hang", "Agent blue/metrics", OPERATOR);
    };
  },
};

export const explain: Scene = {
  title: "why: find what holds it",
  definitions: [],
  prepare: async (stage) => async () => {
    stage.say("We delete it anyway. Pods go first, so the operator has stopped before its Agent is deleted.");
    await stage.show("delete ns/blue --wait=false");
    await stage.until("get ns/blue -o jsonpath={.status.conditions[*].reason}", (reasons) =>
      reasons.includes("SomeFinalizersRemain"),
    );
    await stage.lastrites("why ns/blue", 2, "monitoring.example.com/cluster-objects", "is gone");
    stage.say("Taking the finalizer off by hand would leak what the operator made outside the namespace:");
    await stage.kept(roleOf("blue"));
  },
};

export const finish: Scene = {
  title: "delete: the same namespace, in an order that works",
  definitions: [],
  prepare: async (stage) => async () => {
    await install(stage, "green");
    stage.say("green is its twin. As why advised, an operator that runs elsewhere lets the Agent of blue go.");
    await stage.gone("agent/metrics -n blue");
    await stage.gone(roleOf("blue"));
    stage.say("green itself needs no such rescue.");
    await stage.lastrites("delete ns/green --yes", 0, "1  delete Agent green/metrics", "2  delete Namespace green");
    await stage.gone("ns/green");
    await stage.gone(roleOf("green"));
  },
};
