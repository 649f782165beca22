import { LastritesError } from "../../model/errors.ts";
import { propagationFor } from "../../model/marks.ts";
import { hasFinalizer, refOf } from "../../model/object.ts";
import type { Probe, ProbeRequest } from "../../model/snapshot.ts";
import type { Client } from "../client.ts";
import { ApiError, isGone } from "../errors.ts";
import { editFinalizers } from "../finalizers.ts";
import { objectPath } from "../url.ts";
import { scrub } from "./shape.ts";

/** A webhook gets at most 30 s, and the server's own message says more than our time-out would. */
const LIMIT_MS = 35_000;

/**
 * Asks the server, by dry runs, whether it would accept these writes. A dry run does call webhooks, so the caller
 * decides what may be probed. There is no answer for an object that is gone or replaced, or if the server gave none.
 */
export async function probe(client: Client, requests: readonly ProbeRequest[]): Promise<Probe[]> {
  const signal = AbortSignal.timeout(LIMIT_MS);
  const answers = await Promise.all(
    requests.map(async (request): Promise<Probe[]> => {
      const { object, operation } = request;
      const finalizer = operation === "update" ? (request.finalizer ?? object.metadata.finalizers?.[0]) : undefined;
      const asked = { uid: object.metadata.uid, operation, ...(finalizer && { finalizer }) };
      try {
        const answer = await dryRun(client, { ...request, finalizer }, signal);
        return answer ? [{ ...asked, ...answer }] : [];
      } catch (error) {
        if (!(error instanceof LastritesError) && error !== signal.reason) throw error;
        if (!(error instanceof ApiError) || error.status === 409 || isGone(error, refOf(object))) return [];
        return [{ ...asked, refusal: { status: error.status, reason: error.code, message: scrub(error.message) } }];
      }
    }),
  );
  return answers.flat();
}

async function dryRun(
  client: Client,
  request: ProbeRequest,
  signal: AbortSignal,
): Promise<Pick<Probe, "restored"> | undefined> {
  const { object, finalizer, propagation = propagationFor(object) } = request;
  if (request.operation === "update") {
    if (!finalizer) return undefined;
    const edited = await editFinalizers(client, object, { remove: [finalizer], dryRun: true, signal });
    if (edited.outcome !== "written") return undefined;
    return hasFinalizer(edited.object, finalizer) ? { restored: true } : {};
  }
  const propagationPolicy = propagation === "Unset" ? undefined : propagation;
  // `client.delete` sends nothing for an object that is terminating, and most dry runs are for such objects.
  await client.request("DELETE", objectPath(await client.discovery.resolve(object), object.metadata), {
    body: { dryRun: ["All"], preconditions: { uid: object.metadata.uid }, propagationPolicy },
    accept: "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
    signal,
  });
  return {};
}
