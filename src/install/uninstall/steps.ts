import { setTimeout } from "node:timers/promises";
import { Executor, type PlannedWrite } from "../../change/index.ts";
import type { Client } from "../../kube/client.ts";
import { guardedDelete } from "../../kube/delete.ts";
import { editFinalizers } from "../../kube/finalizers.ts";
import { withdrawFromVolume } from "../../lifecycle/protection/retain-volume.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { MIRROR } from "../../model/mirror.ts";
import { describe, describeSome, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import { satisfies } from "../../model/satisfies.ts";
import { count, sample } from "../../model/words.ts";
import { stageOf, type FinalizerStage } from "./leftovers.ts";
import { isOurKind, type UninstallSurvey } from "./survey.ts";

const PASSES = 8;

interface RemovalOptions {
  client: Client;
  /** Go on although a place that we wrote to cannot be read. */
  force: boolean;
  /** Surveys again. Throws if that finds something new and the user does not agree to remove it. */
  next(): Promise<UninstallSurvey>;
}

export function isClear({ rules, mirrors, protections, volumes, policies, marked }: UninstallSurvey): boolean {
  return [rules, mirrors, protections, volumes, policies, marked].every(({ length }) => length === 0);
}

/**
 * Acts and looks again until a survey finds nothing, so that what a running operator writes meanwhile is found too.
 * A rule or Mirror is removed last, because only its spec and status say which hub or taken-over finalizer to clean up.
 */
export async function clear(first: UninstallSurvey, options: RemovalOptions): Promise<void> {
  let survey = first;
  let failures: string[] = [];
  for (let pass = 0; !isClear(survey); pass++) {
    if (pass === PASSES) throw unfinishedError(survey, failures);
    failures = await runPass(survey, options);
    await setTimeout(100 * (pass + 1));
    survey = await options.next();
  }
}

/** Returns a message for each write that failed. */
async function runPass(survey: UninstallSurvey, { client, force }: RemovalOptions): Promise<string[]> {
  const markedAt = (stage: FinalizerStage) =>
    survey.marked.filter(({ finalizers }) => finalizers.some((one) => stageOf(one) === stage));
  const release = (stage: FinalizerStage) =>
    markedAt(stage).map((marked) => {
      const remove = marked.finalizers.filter((one) => stageOf(one) === stage);
      return request(marked.object, () => editFinalizers(marked.client, marked.object, { remove }));
    });

  const resources = [...survey.rules, ...survey.mirrors];
  const targetsClear =
    [...resources, ...survey.protections].every(isTerminating) &&
    markedAt("targets").length + survey.volumes.length === 0;
  const incomplete = !force && survey.unread.some(({ vital }) => vital);
  // Rules and Mirrors are deleted before finalizers are removed. Otherwise a running operator would put a finalizer back,
  // or delete a copy when its source goes.
  const steps = [
    survey.owned.map((object) => request(object, () => removeOurOwnerReferences(client, object))),
    survey.policies.map(deleteAnyVersion),
    resources.map((object) => request(object, () => deleteWithoutCascade(client, object))),
    survey.protections.filter((protection) => !isTerminating(protection)).map(deleteAnyVersion),
    survey.volumes.map((volume) => request(volume, () => withdrawFromVolume(client, volume.metadata.name))),
    release("targets"),
  ];
  if (targetsClear && !incomplete) {
    const forgetHubs = survey.mirrors.map((mirror) => request(mirror, () => forgetHub(client, mirror)));
    steps.push(forgetHubs, release("credentials"), release("rules"));
  }
  try {
    const { refused } = await new Executor(client).run(steps.map((writes) => ({ writes })));
    return refused.map(({ write, error }) => `${describe(write.object)}: ${error.message}`);
  } catch (error) {
    // The next pass tries again, as it does after a refusal.
    return [messageOf(error)];
  }
}

function request(object: KubeObject, send: () => Promise<unknown>): PlannedWrite {
  return { verb: "custom", object: refOf(object), send: () => send().then(() => "done") };
}

/** Deletes an object of our own, even if its status has changed since it was read. */
export function deleteAnyVersion(object: KubeObject): PlannedWrite {
  return { verb: "delete", object: refOf(object), propagation: "Background" };
}

/** Deletes a rule or a Mirror so that no operator, running now or started later, deletes anything for it. */
async function deleteWithoutCascade(client: Client, object: KubeObject): Promise<void> {
  const spec = object.kind === MIRROR.kind ? { deletionPolicy: "Orphan" } : { suspend: true };
  const merge = { metadata: { uid: object.metadata.uid }, spec };
  const harmless = satisfies(object, { spec })
    ? object
    : await client.patch(refOf(object), { merge }, { metadataOnly: true });
  // The delete requires the patched generation, so nobody can undo the patch in between.
  const stillApplies = ({ metadata }: KubeObject) => metadata.generation === harmless.metadata.generation;
  if ((await guardedDelete(client, harmless, { propagation: "Background", stillApplies })) !== "changed") return;
  throw new LastritesError("Contended", `could not delete ${describe(object)}: its spec keeps changing`);
}

/** Records that the hub is clean. The kubeconfig Secret may go once it is released, so a later run must not need the hub. */
function forgetHub(client: Client, mirror: KubeObject): Promise<unknown> {
  const merge = { metadata: { uid: mirror.metadata.uid }, status: { hub: null } };
  return client.patch(refOf(mirror), { merge }, { subresource: "status", metadataOnly: true });
}

function removeOurOwnerReferences(client: Client, object: KubeObject): Promise<unknown> {
  const { resourceVersion, ownerReferences = [] } = object.metadata;
  const metadata = { resourceVersion, ownerReferences: ownerReferences.filter((owner) => !isOurKind(owner)) };
  return client.patch(refOf(object), { merge: { metadata } }, { metadataOnly: true });
}

function unfinishedError(
  { rules, mirrors, protections, policies, marked, unread }: UninstallSurvey,
  failures: string[],
): LastritesError {
  const returning = marked.filter(({ object }) => !isOurKind(object)).map(({ object }) => describe(object));
  const staying = describeSome([...rules, ...mirrors, ...protections, ...policies], 3);
  const causes = [
    ...failures,
    ...unread.filter(({ vital }) => vital).map(({ resource, reason }) => `${resource} cannot be read: ${reason}`),
  ];
  if (causes.length === 0) {
    causes.push(
      returning.length > 0
        ? `something keeps putting our finalizers back on ${sample(returning, 3)}: stop the program that does`
        : `${staying} will not go: something makes it again, or holds it with a finalizer of its own`,
    );
  }
  const more = causes.length > 10 ? [`and ${count(causes.length - 10, "more failure")}`] : [];
  const lines = [...causes.slice(0, 10), ...more].map((line) => `  ${line}`);
  return new LastritesError(
    "Unfinished",
    ["the uninstall is not finished. Mend this, and run it again:", ...lines].join("\n"),
  );
}
