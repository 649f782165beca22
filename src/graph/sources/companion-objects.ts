import { append } from "../../model/graph.ts";
import { SECRET } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { keyOf, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { POD } from "../../model/volumes.ts";
import { takes, type Source } from "../edges.ts";

/** Kubernetes removes a Service's Endpoints, a ServiceAccount's token Secrets and a Node's pods with no ownerReference. */
export const companionObjects: Source = {
  edges(graph, source) {
    if (source.apiVersion !== "v1" || !["Node", "Service", "ServiceAccount"].includes(source.kind)) return [];
    const companions = companionsIn(graph).get(`${source.kind}/${keyOf(source.metadata)}`);
    const reason = `Kubernetes removes it with its ${source.kind}`;
    return companions ? [takes(source, companions, { route: "follows", afterGone: true, reason })] : [];
  },
};

const companionsIn = perGraph((graph) => {
  const index = new Map<string, KubeObject[]>();
  for (const pod of graph.ofKind(POD)) if (pod.spec?.nodeName) append(index, `Node/${pod.spec.nodeName}`, pod);
  for (const endpoints of graph.ofKind({ apiVersion: "v1", kind: "Endpoints" })) {
    append(index, `Service/${keyOf(endpoints.metadata)}`, endpoints);
  }
  for (const secret of graph.ofKind(SECRET)) {
    const { namespace, annotations } = secret.metadata;
    const name = annotations?.["kubernetes.io/service-account.name"];
    if (name && childAt(secret, "type") === "kubernetes.io/service-account-token") {
      append(index, `ServiceAccount/${keyOf({ namespace, name })}`, secret);
    }
  }
  return index;
});
