import { definitionOf } from "../../model/definitions.ts";
import { append, type Graph } from "../../model/graph.ts";
import { isBuiltIn } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { describe, groupOf, keyOf, type Kind } from "../../model/object.ts";
import { accountsOf, dedicatedGrants, pluralOf, rulesOn, type Account, type Grant } from "../../model/rbac.ts";
import { SERVICE_ACCOUNT, serviceAccountOf, workloadsIn, type Workload } from "../../model/workloads.ts";
import { aboutFinalizer } from "../finalizers.ts";
import { describeLease, holderOf, isRenewed, leasesIn, leasesOf, managersOf, type Lease } from "./leases.ts";
import { hasPart, initialsOf, isTelling, namesOfWorkload, soundsLikeController, wordsOf } from "./names.ts";

/** A program that may remove a finalizer: a workload, or the traces that a deleted workload has left. */
export interface Suspect {
  name: string;
  namespace: string;
  workload?: Workload;
  account?: Account;
  leases: readonly Lease[];
  /** The program's rights on the kind, in any namespace. */
  grants: Grant[];
  /** Whether a name ties the program to this finalizer, and not only to the kind. */
  named: boolean;
  score: number;
  evidence: string[];
}

/** The score of a suspect with one matching name, or with a role made for the kind. Weaker signs only rank such suspects. */
const ENOUGH = 3;

const programsIn = perGraph((graph) =>
  workloadsIn(graph).map((workload) => ({
    workload,
    names: namesOfWorkload(workload),
    account: serviceAccountOf(workload),
  })),
);
const accountsInUse = perGraph((graph) => new Set(programsIn(graph).map(({ account }) => keyOf(account))));
const workloadKeys = perGraph((graph) => new Set(workloadsIn(graph).map(({ metadata }) => keyOf(metadata))));

/** The programs that may remove this finalizer from objects of this kind, the most likely first. */
export function suspectsFor(graph: Graph, kind: Kind, finalizer: string, writers: string[], driver = ""): Suspect[] {
  const grantsByAccount = new Map<string, Grant[]>();
  const accounts = new Map<string, Account>();
  for (const grant of dedicatedGrants(graph, kind)) {
    for (const account of accountsOf(grant.binding)) {
      append(grantsByAccount, keyOf(account), grant);
      accounts.set(keyOf(account), account);
    }
  }
  const telling = writers.filter(isTelling);
  const programs = aboutFinalizer(graph, kind, finalizer)?.programs ?? [];
  // A program such as `cluster-api-provider-aws` is often deployed under its initials.
  const acronyms = telling.map(initialsOf).filter((initials) => initials.length >= 3);
  const custom = !isBuiltIn(kind);
  const domain = wordsOf(finalizer.split("/")[0]!);
  const topic = new Set([
    ...domain,
    ...(custom ? wordsOf(groupOf(kind.apiVersion)) : []),
    ...wordsOf(driver),
    ...telling.flatMap(wordsOf),
  ]);
  const release = definitionOf(graph, kind)?.metadata.labels;

  function judge(base: Omit<Suspect, "score" | "named" | "evidence" | "grants">, names: string[]): Suspect {
    const grants = (base.account && grantsByAccount.get(keyOf(base.account))) ?? [];
    // This runs for every workload, and V8 is slow to add fields to an object that starts with a spread.
    const suspect: Suspect = { grants, named: false, score: 0, evidence: [], ...base };
    const naming = (points: number) => {
      suspect.score += points;
      suspect.named = true;
    };
    if (telling.some((writer) => names.includes(writer.toLowerCase()))) naming(6);
    else if (telling.some((writer) => names.some((name) => hasPart(name, writer)))) naming(5);
    else if (
      soundsLikeController(base.name) &&
      isTelling(base.name) &&
      telling.some((writer) => hasPart(writer, base.name))
    )
      naming(5);
    else if (base.leases.some((lease) => managersOf(lease).some((manager) => telling.includes(manager)))) naming(5);
    else if (grants.length > 0 && acronyms.some((acronym) => hasPart(base.name, acronym))) suspect.score += ENOUGH;
    if (programs.some((program) => names.some((name) => hasPart(name, program)))) naming(4);
    if (telling.some((writer) => writer === base.name) || programs.includes(base.name)) suspect.score += 0.5;

    const words = wordsOf(base.name);
    const controllerLike = soundsLikeController(base.name);
    if (grants.length > 0) {
      // Backup tools and other operators hold such rights too, so rights are not enough if the finalizer's writer has another name.
      suspect.score += !custom ? 1 : telling.length > 0 ? ENOUGH - 1 : ENOUGH;
      const own = (sub: string) =>
        grants.some(({ role }) => rulesOn(graph, role, kind, sub).some((rule) => !rule.resources?.includes("*")));
      if (custom && (own("finalizers") || own("status"))) suspect.score += 1;
    }
    if (words.some((word) => topic.has(word))) suspect.score += 1;
    if (controllerLike && words.length > 0) {
      const kindWords = [kind.kind.toLowerCase(), pluralOf(graph, kind)];
      if (words.every((word) => topic.has(word)) || (custom && kindWords.includes(words.join(""))))
        suspect.score += 2.5;
      if (suspect.score >= 2) suspect.score += 0.5;
    }
    const labels = base.workload?.metadata.labels;
    for (const label of ["app.kubernetes.io/instance", "app.kubernetes.io/component"]) {
      if (release?.[label] && release[label] === labels?.[label]) suspect.score += 1;
    }
    return suspect;
  }

  const suspects = programsIn(graph).map(({ workload, names, account }) => {
    const { name, namespace = "" } = workload.metadata;
    return judge({ name, namespace, workload, account, leases: leasesOf(graph, workload.metadata) }, names);
  });
  for (const [key, account] of accounts) {
    // Kubernetes' own controllers have accounts and no workloads.
    const system = grantsByAccount.get(key)!.every(({ binding }) => binding.metadata.name.startsWith("system:"));
    if (system || accountsInUse(graph).has(key)) continue;
    const name = formerName(account.name, telling);
    const suspect = judge({ ...account, name, account, leases: leasesOf(graph, { ...account, name }) }, [account.name]);
    const gone =
      !graph.find({ ...SERVICE_ACCOUNT, ...account }) && graph.isComplete(SERVICE_ACCOUNT, account.namespace);
    suspect.evidence.push(
      `${describe(suspect.grants[0]!.binding)} names ServiceAccount ${key}, which ${gone ? "no longer exists" : "no workload uses"}`,
    );
    // A ServiceAccount for a pipeline or a person never had a workload, so it is no trace of a controller.
    if (isTelling(name) && (suspect.named || gone || soundsLikeController(name))) suspects.push(suspect);
  }
  for (const lease of leasesIn(graph)) {
    const { namespace = "" } = lease.metadata;
    const holder = holderOf(lease);
    if (workloadKeys(graph).has(keyOf({ namespace, name: holder }))) continue;
    const suspect = judge({ name: holder || (telling[0] ?? ""), namespace, leases: [lease] }, [
      holder,
      lease.metadata.name,
    ]);
    suspect.evidence.push(describeLease(graph, lease));
    // A Lease that is being renewed proves that its holder runs, which outweighs a binding that nobody seems to use.
    suspect.score += isRenewed(graph, lease) ? ENOUGH + 1 : -0.5;
    if (suspect.named) suspects.push(suspect);
  }
  return suspects.filter(({ score }) => score >= ENOUGH).sort((a, b) => b.score - a.score);
}

/** Charts and scaffolds give a Deployment the name of its ServiceAccount, and its program often has that name too. */
function formerName(account: string, writers: string[]): string {
  const name = account.replace(/-(sa|serviceaccount|service-account)$/, "");
  if (writers.some((writer) => hasPart(name, writer))) return name;
  return writers.find((writer) => soundsLikeController(writer) || !isTelling(name)) ?? name;
}
