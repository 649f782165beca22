// The usual way to write a controller on @kubernetes/client-node: its informer, and 16 PATCHes at once.
import { CustomObjectsApi, KubeConfig, makeInformer } from "@kubernetes/client-node";
import pLimit from "p-limit";

const { GROUP: group, NAMESPACE: namespace, FINALIZER } = process.env;
const config = new KubeConfig();
config.loadFromFile(process.env.KUBECONFIG);
const api = config.makeApiClient(CustomObjectsApi);
const resource = { group, version: "v1", namespace, plural: "apps" };
const limit = pLimit(16);

function reconcile({ metadata: { name, deletionTimestamp, finalizers = [] } }) {
  if (Boolean(deletionTimestamp) !== finalizers.includes(FINALIZER)) return;
  const value = deletionTimestamp ? finalizers.filter((one) => one !== FINALIZER) : [...finalizers, FINALIZER];
  void limit(() =>
    api.patchNamespacedCustomObject({ ...resource, name, body: [{ op: "add", path: "/metadata/finalizers", value }] }),
  );
}

const informer = makeInformer(config, `/apis/${group}/v1/namespaces/${namespace}/apps`, () =>
  api.listNamespacedCustomObject(resource),
);
informer.on("add", reconcile);
informer.on("update", reconcile);
informer.on("error", () => void informer.start());
await informer.start();
