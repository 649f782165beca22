import type { Scene } from "../presenter.ts";

// The scenes share a cluster and set up at the same time, so no other scene may use this namespace.
const STOREFRONT = `
{ apiVersion: v1, kind: Namespace, metadata: { name: storefront } }
---
{ apiVersion: v1, kind: Secret, metadata: { name: database, namespace: storefront }, stringData: { password: example } }
---
{ apiVersion: v1, kind: Service, metadata: { name: web, namespace: storefront }, spec: { ports: [{ port: 80 }] } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: storefront }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec: { containers: [{ name: web, image: example.com/web }] }
`;
const ADDRESS_AND_PASSWORD = "get service/web secret/database -n storefront -o jsonpath={..clusterIP},{..password}";

export const undoScene: Scene = {
  title: "Undo the wrong delete",
  definitions: [],
  async prepare(presenter) {
    await presenter.apply(STOREFRONT);
    const before = await presenter.kubectl(ADDRESS_AND_PASSWORD);
    return async () => {
      presenter.say("Nobody has made a backup of the namespace storefront.");
      await presenter.show("delete ns/storefront");
      await presenter.gone("ns/storefront");
      presenter.say("The API server still remembers what was in it.");
      await presenter.lastrites("undo ns/storefront --yes", 0, "Restored 4 objects");
      await presenter.until(ADDRESS_AND_PASSWORD, (after) => after === before);
      presenter.say("The Service has its old address, and the Secret its old value.");
    };
  },
};
