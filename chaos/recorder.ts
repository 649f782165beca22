import { createReadStream } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { gunzipSync } from "node:zlib";
import { Agent, request } from "undici";
import { waitFor, type ControlPlane, type ProxiedRequest } from "../src/testing/index.ts";
import { VOLUME_CLAIMS, VOLUMES } from "./check/retain.ts";
import { GROUP, POLICY_RESOURCES, Timeline } from "./check/timeline.ts";
import type { Change, Log } from "./history.ts";

const RECORDED = [GROUP, "lastrites.dev", "apiextensions.k8s.io"];
const RECORDED_CORE = ["namespaces", VOLUMES, VOLUME_CLAIMS];
const UID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const decode = (base64: string) => Buffer.from(base64, "base64").toString();

interface EtcdEvent {
  type?: "DELETE";
  kv: { key: string; value: string; create_revision: string; mod_revision: string; version: string };
}

/**
 * Records one cluster from etcd itself, which no restart of the API server interrupts. Every revision is a write to
 * some key, so it follows all keys, and fails if the revisions ever skip one.
 */
export class Recorder {
  readonly log: Log = { changes: [], acts: [], reads: [], deletions: [] };
  readonly timeline = new Timeline();
  readonly #plane: ControlPlane;
  readonly #dispatcher = new Agent({ bodyTimeout: 0, headersTimeout: 0 });
  readonly #hasBuiltIns: boolean;
  #heard = 0;
  #failure: unknown;

  /** `hasBuiltIns`: the API server stores Kubernetes' own kinds as JSON. */
  constructor(plane: ControlPlane, hasBuiltIns: boolean) {
    this.#plane = plane;
    this.#hasBuiltIns = hasBuiltIns;
  }

  async start(): Promise<void> {
    this.#heard = await this.revision();
    // From the zero byte to the zero byte is etcd's way to say every key.
    const all = { key: "AA==", range_end: "AA==", start_revision: this.#heard + 1 };
    this.#follow(await this.#call("watch", { create_request: all })).catch((error) => (this.#failure = error));
  }

  async revision(): Promise<number> {
    const reply = await this.#call("kv/range", { key: "AA==" });
    return Number(((await reply.json()) as { header: { revision: string } }).header.revision);
  }

  /** Resolves once all that has been stored so far is on record, to the last revision that is. */
  async caughtUp(): Promise<number> {
    const revision = await this.revision();
    await waitFor(() => this.#failure ?? this.#heard >= revision, { message: `revision ${revision} from etcd` });
    if (this.#failure) throw this.#failure;
    return this.#heard;
  }

  /** For a fault proxy: notes what an operator has been told. */
  readonly onReply = (asked: ProxiedRequest, body: Buffer, encoding: string | undefined): void => {
    const { verb, group, resource, namespace, name, query, status } = asked;
    const isRecorded = RECORDED.includes(group) || resource === VOLUME_CLAIMS;
    if ((verb !== "list" && verb !== "get") || status !== 200 || !isRecorded) return;
    const { metadata } = JSON.parse((encoding === "gzip" ? gunzipSync(body) : body).toString());
    const narrowed = /(?:=| in \()([\w-]+)/.exec(query.get("fieldSelector") ?? query.get("labelSelector") ?? "");
    const [only, revision] = [name || narrowed?.[1], Number(metadata.resourceVersion)];
    this.log.reads.push({ verb, resource, namespace, only, revision, time: performance.now() });
  };

  /** Brings the log up to date, with the DELETEs of this user from the audit log. */
  async complete(username: string): Promise<Log> {
    await this.caughtUp();
    this.log.deletions = [];
    for await (const line of createInterface({ input: createReadStream(join(this.#plane.dir, "audit.log")) })) {
      // The last line may still be being written.
      if (!line.includes('"verb":"delete"') || !line.endsWith("}}")) continue;
      const { user, objectRef, responseStatus, requestObject } = JSON.parse(line);
      if (user.username !== username || objectRef.apiGroup !== GROUP || !(responseStatus?.code < 300)) continue;
      const { resource, namespace = "", name } = objectRef;
      const { preconditions: { uid, resourceVersion } = {} as Record<string, string>, propagationPolicy } =
        requestObject ?? {};
      const revision = resourceVersion && Number(resourceVersion);
      this.log.deletions.push({ resource, namespace, name, uid, revision, propagation: propagationPolicy });
    }
    return this.log;
  }

  stop(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  async #call(path: string, body: object) {
    const options = { method: "POST", body: JSON.stringify(body), dispatcher: this.#dispatcher };
    return (await request(`${this.#plane.etcd}/v3/${path}`, options)).body;
  }

  async #follow(input: NodeJS.ReadableStream): Promise<never> {
    for await (const line of createInterface({ input })) {
      const { result } = JSON.parse(line) as { result?: { canceled?: boolean; events?: EtcdEvent[] } };
      if (!result || result.canceled) throw new Error(`etcd ended the recording: ${line}`);
      for (const event of result.events ?? []) {
        const revision = Number(event.kv.mod_revision);
        if (revision > this.#heard + 1) throw new Error(`The recording skips from ${this.#heard} to ${revision}`);
        this.#heard = revision;
        const change = changeOf(event, revision, this.#hasBuiltIns);
        if (!change) continue;
        this.log.changes.push(change);
        this.timeline.add(change);
      }
    }
    throw new Error("etcd ended the recording");
  }
}

/**
 * Custom resources and their definitions are stored under /registry/group/resource/[namespace/]name, and Kubernetes' own
 * kinds without the group. Those are JSON only where the API server is told so, and otherwise they are not recorded.
 */
function changeOf({ type, kv }: EtcdEvent, revision: number, hasBuiltIns: boolean): Change | undefined {
  const path = decode(kv.key).split("/").slice(2);
  const isPolicy = POLICY_RESOURCES.includes(path[0]!);
  const isBuiltIn = isPolicy || RECORDED_CORE.includes(path[0]!);
  const [group = "", resource = "", ...rest] = isBuiltIn ? ["", ...path] : path;
  if (isBuiltIn ? !hasBuiltIns : !RECORDED.includes(group)) return undefined;
  const write = { resource, namespace: rest.at(-2) ?? "", name: rest.at(-1)!, revision, time: performance.now() };
  if (type === "DELETE") return { ...write, gone: true };
  const { metadata, spec = {}, status } = JSON.parse(decode(kv.value));
  const { uid, labels = {}, annotations = {}, finalizers = [], deletionTimestamp, generation } = metadata;
  const condition = status?.conditions?.find((one: Record<string, string>) => one.type === "Ready");
  return {
    ...write,
    sequence: Number(kv.version),
    uid,
    terminating: deletionTimestamp !== undefined,
    deletedAt: deletionTimestamp,
    labels,
    annotations,
    finalizers,
    owner: metadata.ownerReferences?.[0]?.uid,
    spec: isPolicy ? { uids: JSON.stringify(spec).match(UID) ?? [] } : group === "apiextensions.k8s.io" ? {} : spec,
    phase: status?.phase,
    ready: status?.observedGeneration === generation && condition?.status === "True",
    readyMessage: condition?.status === "True" ? undefined : condition?.message,
  };
}
