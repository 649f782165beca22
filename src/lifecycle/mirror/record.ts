import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import type { Client } from "../../kube/client.ts";
import { guardedDelete } from "../../kube/delete.ts";
import { LastritesError } from "../../model/errors.ts";
import { CONFIG_MAP } from "../../model/kinds.ts";
import type { MirrorRecord } from "../../model/mirror.ts";
import { groupKind, keyOf, type Kind } from "../../model/object.ts";
import type { MirrorStore } from "./options.ts";

/** A store's record, changed one write at a time and only when it differs. */
export class OpenRecord {
  readonly uid: string;
  value: MirrorRecord;
  readonly #store: MirrorStore;
  readonly #signal: AbortSignal;
  readonly #oneAtATime = pLimit(1);

  constructor(store: MirrorStore, loaded: { uid: string; record: MirrorRecord }, signal: AbortSignal) {
    this.uid = loaded.uid;
    this.value = loaded.record;
    this.#store = store;
    this.#signal = signal;
  }

  update(change: (record: MirrorRecord) => MirrorRecord): Promise<void> {
    return this.#oneAtATime(async () => {
      const next = { ...this.value, ...change(this.value) };
      if (isDeepStrictEqual(next, this.value)) return;
      await this.#store.save(next, this.#signal);
      this.value = next;
    });
  }

  /** Call before the first companion of this kind is claimed, so that a restart knows where to look for it. */
  addCompanionKind({ apiVersion, kind }: Kind): Promise<void> {
    const added = { apiVersion, kind };
    return this.update(({ companionKinds = [] }) =>
      companionKinds.some((known) => isDeepStrictEqual(known, added))
        ? {}
        : { companionKinds: [...companionKinds.filter((known) => groupKind(known) !== groupKind(added)), added] },
    );
  }

  /** Throws if the mirror has been edited or replaced since the record was loaded. */
  async check(): Promise<void> {
    if ((await this.#store.load(this.#signal)).uid === this.uid) return;
    throw new LastritesError("Superseded", "the mirror's record has been replaced");
  }
}

/** The default store, for a mirror that is declared in code and has no Mirror object. */
export function configMapStore(client: Client, mirror: string): MirrorStore {
  const metadata = { namespace: client.namespace, name: `lastrites-mirror-${mirror}` };
  const ref = { ...CONFIG_MAP, ...metadata };
  return {
    async load(signal) {
      const found = await client.get(ref, { signal });
      const stored = found ?? (await client.create({ ...CONFIG_MAP, metadata }, { signal }));
      try {
        return { uid: stored.metadata.uid, record: { ...(JSON.parse(found?.data?.record ?? "{}") as MirrorRecord) } };
      } catch {
        throw new LastritesError("InvalidRecord", `the record in ConfigMap ${keyOf(ref)} is not JSON`);
      }
    },
    async save(record, signal) {
      await client.patch(ref, { merge: { data: { record: JSON.stringify(record) } } }, { signal });
    },
    async remove(signal) {
      const stored = await client.get(ref, { signal });
      if (stored) await guardedDelete(client, stored, { propagation: "Background", stillApplies: () => true, signal });
    },
  };
}
