import { isBuiltIn } from "../../model/kinds.ts";
import { MONITOR_LABELS } from "../../model/marks.ts";
import { finalizerManagers, type KubeObject } from "../../model/object.ts";
import { selects } from "../../model/selector.ts";
import { podSpecOf, serviceAccountOf, type Workload } from "../../model/workloads.ts";

/** These field managers apply other people's manifests, so their names do not show who will remove a finalizer. */
const DEPLOY_TOOLS =
  /^(kubectl|oc$|helm$|terraform|hashicorp|pulumi|velero|k9s|mozilla|curl|before-first-apply|argocd-controller|kube-apiserver)/i;

/** These apply other people's manifests too, and remove only the finalizers of their own projects. */
const GITOPS_CONTROLLERS = /^(argocd-application|(gotk-)?(kustomize|helm))-controller$/;
const GITOPS_FINALIZERS = /\b(argoproj|fluxcd)\.io\b/;

/** Default names of programs and HTTP libraries, which many controllers share. */
const ANONYMOUS =
  /^(manager|main|controller|operator|app|server|unknown|default|kopf|go-http-client|openapi-generator|fabric8.*|okhttp|node(-fetch)?|undici|python.*|controller-manager)$/i;

const FILLER = new Set(
  "operator controller controllers manager system sa io com org net dev sh k8s x kubernetes example finalizer finalizers".split(
    " ",
  ),
);

export const isDeployTool = (manager: string) => DEPLOY_TOOLS.test(manager);
export const isTelling = (name: string) => name !== "" && !ANONYMOUS.test(name) && !isDeployTool(name);
export const soundsLikeController = (name: string) => /(operator|controller|manager|reconciler)/i.test(name);

/** The words of a name that are not common to many controllers: `queue` for `queue-operator`. */
export function wordsOf(name: string): string[] {
  return name
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter((word) => /[a-z]/.test(word) && !FILLER.has(word));
}

/** `capa` for `cluster-api-provider-aws-controller`. */
export function initialsOf(name: string): string {
  return wordsOf(name)
    .map((word) => word[0])
    .join("");
}

/** Whether the name contains `part` as whole dash-separated words. Helm puts a release's name in front of a name. */
export function hasPart(name: string, part: string): boolean {
  return `-${name}-`.includes(`-${part.toLowerCase().replace(/[^a-z0-9]+/g, "-")}-`);
}

/** The names of a workload, of its ServiceAccount and of its images, and the values of its `app` labels. */
export function namesOfWorkload(workload: Workload): string[] {
  const { name, labels = {} } = workload.metadata;
  // The monitor has the operator's image and name label, and removes no finalizer.
  if (selects({ matchLabels: MONITOR_LABELS }, labels)) return [];
  const images = (podSpecOf(workload).containers ?? []).map(
    ({ image = "" }) => image.split("/").at(-1)!.split(/[:@]/)[0]!,
  );
  const others = [serviceAccountOf(workload).name, ...images, labels["app.kubernetes.io/name"] ?? "", labels.app ?? ""];
  return [...new Set([name, ...others.filter(isTelling)])];
}

/** The field managers that wrote the finalizer. If none is recorded, or only a deploy tool, those that write the status. */
export function writersOf(object: KubeObject, finalizer: string): string[] {
  const onlyApplied = (manager: string) =>
    isDeployTool(manager) || (GITOPS_CONTROLLERS.test(manager) && !GITOPS_FINALIZERS.test(finalizer));
  const writers = finalizerManagers(object, finalizer).filter((manager) => !onlyApplied(manager));
  // Kubernetes itself writes the status of built-in kinds, whoever put a finalizer on them.
  if (writers.length > 0 || isBuiltIn(object)) return writers;
  const entries = object.metadata.managedFields ?? [];
  return entries.flatMap(({ manager = "", subresource }) =>
    subresource === "status" && isTelling(manager) ? [manager] : [],
  );
}
