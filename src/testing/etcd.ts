import { request } from "undici";
import { LastritesError } from "../model/errors.ts";

const base64 = (text: string) => Buffer.from(text).toString("base64");

/** Calls a method of etcd's key-value API through its JSON gateway. */
export async function callEtcd<Reply>(etcd: string, method: string, body: object): Promise<Reply> {
  const reply = await request(`${etcd}/v3/kv/${method}`, { method: "POST", body: JSON.stringify(body) });
  const text = await reply.body.text();
  if (reply.statusCode !== 200) throw new LastritesError("ControlPlaneFailed", `etcd refused ${method}: ${text}`);
  return JSON.parse(text) as Reply;
}

/** Drops all history, and records the revision under the key from which the API server learns of compactions. */
export async function compact(etcd: string): Promise<void> {
  const put = (key: string, value: string) =>
    callEtcd<{ header: { revision: string } }>(etcd, "put", { key: base64(key), value: base64(value) });
  const { revision } = (await put("lastrites/compaction", "")).header;
  await put("compact_rev_key", revision);
  await callEtcd(etcd, "compaction", { revision, physical: true });
}
