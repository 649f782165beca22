import { controllingOwner } from "../../model/workloads.ts";
import type { Source } from "../edges.ts";

/** A GitOps tool puts back what it deployed. */
export const deployerMarks: Source = {
  notes(graph, object) {
    if (controllingOwner(graph, object)) return [];
    const flux = object.metadata.labels?.["kustomize.toolkit.fluxcd.io/name"];
    const argo = object.metadata.annotations?.["argocd.argoproj.io/tracking-id"]?.split(":")[0];
    const deployer = flux ? `Flux Kustomization ${flux}` : argo && `Argo CD Application ${argo}`;
    return [deployer && `${deployer} manages it, and may make it again if it is deleted.`];
  },
};
