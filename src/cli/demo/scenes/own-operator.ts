import crd from "../../../../examples/monitoring-agent/crd.yaml";
import rbac from "../../../../examples/monitoring-agent/rbac.yaml";
import { connect } from "../../../lifecycle/connect.ts";
import { Kubelet } from "../kubelet.ts";
import { monitoringIn, OPERATOR, RUN_OPERATOR } from "../monitoring.ts";
import { selfPath } from "../local-cluster.ts";
import type { Scene, Presenter } from "../presenter.ts";

const NODE = "stand-in";
const roleOf = (namespace: string) => `clusterrole/monitoring-agent:${namespace}:metrics`;

async function install(presenter: Presenter, namespace: string): Promise<void> {
  await presenter.kubectl(`create namespace ${namespace}`);
  await presenter.kubectl(`apply -n ${namespace} -f -`, monitoringIn(namespace, NODE));
  await presenter.until(`wait --for=condition=Applied agent/metrics -n ${namespace} --timeout=5s`);
}

export const planScene: Scene = {
  title: "plan: see the hang before it happens",
  definitions: [crd],
  async prepare(presenter, onEnd) {
    const client = connect({ kubeconfig: presenter.plane.kubeconfig });
    const kubelet = new Kubelet(presenter.plane, client, NODE, [selfPath(), ...RUN_OPERATOR]);
    onEnd(() => kubelet.stop().then(() => client.close()));
    await Promise.all([kubelet.start(), presenter.apply(rbac)]);
    await install(presenter, "blue");
    return async () => {
      presenter.say("The namespace blue holds an Agent, and the operator that has to clean up after it.");
      await presenter.show(`get deployment/${OPERATOR} agent/metrics -n blue -o name`);
      await presenter.lastrites("plan ns/blue", 2, "will hang", "Agent blue/metrics", OPERATOR);
    };
  },
};

export const whyScene: Scene = {
  title: "why: find what holds it",
  definitions: [],
  prepare: async (presenter) => async () => {
    presenter.say("We delete it anyway. Pods go first, so the operator has stopped before its Agent is deleted.");
    await presenter.show("delete ns/blue --wait=false");
    await presenter.until("get ns/blue -o jsonpath={.status.conditions[*].reason}", (reasons) =>
      reasons.includes("SomeFinalizersRemain"),
    );
    await presenter.lastrites("why ns/blue", 2, "monitoring.example.com/cluster-objects", "is gone");
    presenter.say("Taking the finalizer off by hand would leak what the operator made outside the namespace:");
    await presenter.kept(roleOf("blue"));
  },
};

export const deleteScene: Scene = {
  title: "delete: the same namespace, in an order that works",
  definitions: [],
  prepare: async (presenter) => async () => {
    await install(presenter, "green");
    presenter.say(
      "The namespace green has the same contents. As why advised, its operator now cleans up the Agent of blue.",
    );
    await presenter.gone("agent/metrics -n blue");
    await presenter.gone(roleOf("blue"));
    presenter.say("lastrites delete removes the Agent before its operator, so green does not hang.");
    await presenter.lastrites("delete ns/green --yes", 0, "1  delete Agent green/metrics", "2  delete Namespace green");
    await presenter.gone("ns/green");
    await presenter.gone(roleOf("green"));
  },
};
