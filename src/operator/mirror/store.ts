import { LastritesError, type Client, type MirrorStore, type Stored } from "../../index.ts";
import { writeStatus } from "../../lifecycle/status.ts";
import { MIRROR, type Mirror, type MirrorRecord } from "../../model/mirror.ts";

const FIELDS = ["hub", "finalizer", "companionKinds", "heldSecrets"] as const satisfies (keyof MirrorRecord)[];

/** Keeps a mirror's record in the status of one generation of its Mirror. A deletion starts a new generation too. */
export function statusStore(client: Client, owner: Stored<Mirror>): MirrorStore {
  const { name, uid, generation } = owner.metadata;
  const ref = { ...MIRROR, name };

  async function read(signal: AbortSignal): Promise<Stored<Mirror>> {
    const found = await client.get(ref, { signal });
    if (found?.metadata.uid === uid && found.metadata.generation === generation) return found;
    throw new LastritesError("Superseded", `Mirror ${name} has changed`);
  }

  return {
    owner,
    previous: owner.status,
    async load(signal) {
      const { status = {} } = await read(signal);
      return {
        uid,
        record: Object.fromEntries(FIELDS.flatMap((field) => (status[field] ? [[field, status[field]]] : []))),
      };
    },
    async save(record, signal) {
      const fields = Object.fromEntries(FIELDS.map((field) => [field, record[field]]));
      if (!(await writeStatus(client, await read(signal), { fields, conditions: [], generation }, { signal }))) {
        throw new LastritesError("Superseded", `Mirror ${name} is gone`);
      }
    },
  };
}
