import { setTimeout } from "node:timers/promises";
import pLimit from "p-limit";
import type { Client } from "../../kube/client.ts";
import { isGone } from "../../kube/errors.ts";
import { editFinalizers } from "../../kube/finalizers.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { MIRROR } from "../../model/mirror.ts";
import { describe, refOf, type KubeObject } from "../../model/object.ts";
import { count, sample } from "../../model/words.ts";
import { stageOf, type Stage } from "./leftovers.ts";
import { isOurKind, type Survey } from "./survey.ts";

const PASSES = 8;
const ATTEMPTS = 20;
const AT_ONCE = 16;

export interface Clearing {
  client: Client;
  /** Go on although a place that we wrote to cannot be read. */
  force: boolean;
  /** Surveys again. It throws if the user does not agree to what is new. */
  next(): Promise<Survey>;
}

export function isClear({ rules, mirrors, policies, marked }: Survey): boolean {
  return [rules, mirrors, policies, marked].every(({ length }) => length === 0);
}

/**
 * Acts and looks again until a survey finds nothing, so that what a running operator writes meanwhile is found too.
 * A rule or Mirror keeps its own finalizer until nothing carries one of its: only it knows its hub, or what it took over.
 */
export async function clear(first: Survey, clearing: Clearing): Promise<void> {
  let survey = first;
  let failures: string[] = [];
  for (let pass = 0; !isClear(survey); pass++) {
    if (pass === PASSES) throw unfinished(survey, failures);
    failures = await act(survey, clearing);
    await setTimeout(100 * (pass + 1));
    survey = await clearing.next();
  }
}

async function act(survey: Survey, { client, force }: Clearing): Promise<string[]> {
  const failures: string[] = [];
  async function each<T>(items: readonly T[], name: (item: T) => KubeObject, step: (item: T) => Promise<unknown>) {
    await pLimit(AT_ONCE).map(items, (item) =>
      step(item).catch((error: unknown) => {
        if (!isGone(error, refOf(name(item)))) failures.push(`${describe(name(item))}: ${messageOf(error)}`);
      }),
    );
    return failures.length === 0;
  }
  const all = (objects: readonly KubeObject[], step: (client: Client, object: KubeObject) => Promise<unknown>) =>
    each(
      objects,
      (object) => object,
      (object) => step(client, object),
    );
  const at = (stage: Stage) =>
    survey.marked.filter(({ finalizers }) => finalizers.some((one) => stageOf(one) === stage));
  const release = (stage: Stage) =>
    each(
      at(stage),
      ({ object }) => object,
      (marked) =>
        editFinalizers(marked.client, marked.object, {
          remove: marked.finalizers.filter((one) => stageOf(one) === stage),
        }),
    );

  const resources = [...survey.rules, ...survey.mirrors];
  const settled = resources.every(({ metadata }) => metadata.deletionTimestamp) && at("targets").length === 0;
  const blind = !force && survey.unread.some(({ vital }) => vital);
  // Nothing is let go while a rule or Mirror is live: an operator would put it back, or take a source's going as an order.
  const retired =
    (await all(survey.owned, disown)) && (await all(survey.policies, remove)) && (await all(resources, retire));
  if (!retired || !(await release("targets")) || !settled || blind) return failures;
  if ((await all(survey.mirrors, forgetHub)) && (await release("credentials"))) await release("rules");
  return failures;
}

/** Deletes a rule or a Mirror so that no operator, running now or started later, deletes anything for it. */
async function retire(client: Client, object: KubeObject): Promise<void> {
  const spec = object.kind === MIRROR.kind ? { deletionPolicy: "Orphan" } : { suspend: true };
  const merge = { metadata: { uid: object.metadata.uid }, spec };
  // The delete names the version that the patch made, so nothing can change the policy back in between.
  await retry(async () => {
    const disarmed = await client.patch(refOf(object), { merge }, { metadataOnly: true });
    return (await client.delete(disarmed, { propagation: "Background" })) !== "changed";
  });
}

/** Once its Secret is let go it may vanish, and a later run must not need it. */
function forgetHub(client: Client, mirror: KubeObject): Promise<unknown> {
  const merge = { metadata: { uid: mirror.metadata.uid }, status: { hub: null } };
  return client.patch(refOf(mirror), { merge }, { subresource: "status", metadataOnly: true });
}

function disown(client: Client, object: KubeObject): Promise<unknown> {
  const { resourceVersion, ownerReferences = [] } = object.metadata;
  const metadata = { resourceVersion, ownerReferences: ownerReferences.filter((owner) => !isOurKind(owner)) };
  return client.patch(refOf(object), { merge: { metadata } }, { metadataOnly: true });
}

/** Deletes an object of our own, whose status may have moved on since it was read. */
export async function remove(client: Client, object: KubeObject): Promise<void> {
  await retry(async () => {
    const now = await client.get(refOf(object), { metadataOnly: true });
    if (now?.metadata.uid !== object.metadata.uid) return true;
    return (await client.delete(now, { propagation: "Background" })) !== "changed";
  });
}

async function retry(attempt: () => Promise<boolean>): Promise<void> {
  for (let attempts = 0; attempts < ATTEMPTS; attempts++) if (await attempt()) return;
  throw new LastritesError("Contended", "it keeps changing, so it could not be deleted");
}

function unfinished({ rules, mirrors, policies, marked, unread }: Survey, failures: string[]): LastritesError {
  const returning = marked.filter(({ object }) => !isOurKind(object)).map(({ object }) => describe(object));
  const staying = sample([...rules, ...mirrors, ...policies].map(describe), 3);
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
