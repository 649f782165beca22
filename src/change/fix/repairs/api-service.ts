import { backendOf, isDead } from "../../../model/admission.ts";
import { remove, type Repair } from "../step.ts";
import { mayReturn, RESTORE } from "./webhook.ts";

export const removeApiService: Repair = (graph, { culprit, related: [service] = [] }) => {
  const registration = graph.find(culprit);
  if (!registration || !service) return ["its APIService could not be read, or is the API server's own"];
  const backend = backendOf(graph, service);
  if (!isDead(backend))
    return ["its server does not seem to be gone, so the fault may lie in its certificate or the network"];
  const doubt = mayReturn(graph, backend) ? "; its Service exists, so it may only be down for now" : "";
  return [
    {
      action: "RemoveAPIService",
      summary: "Delete the APIService whose server is gone",
      cost: `the whole cluster loses that API, and whatever it stores for terminating namespaces is left behind${doubt}`,
      force: true,
      better: RESTORE,
      changes: [remove(registration)],
    },
  ];
};
