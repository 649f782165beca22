import { request } from "undici";
import { LastritesError } from "../model/errors.ts";

const base64 = (text: string) => Buffer.from(text).toString("base64");

async function call(port: number, path: string, body: object): Promise<string> {
  const reply = await request(`http://127.0.0.1:${port}/v3/kv/${path}`, { method: "POST", body: JSON.stringify(body) });
  const text = await reply.body.text();
  if (reply.statusCode !== 200) throw new LastritesError("ControlPlaneFailed", `etcd refused ${path}: ${text}`);
  return text;
}

/** Drops all history, and says so under the key from which the API server learns of compactions. */
export async function compact(port: number): Promise<void> {
  const written = await call(port, "put", { key: base64("lastrites/compaction"), value: base64("") });
  const { revision } = (JSON.parse(written) as { header: { revision: string } }).header;
  await call(port, "put", { key: base64("compact_rev_key"), value: base64(revision) });
  await call(port, "compaction", { revision, physical: true });
}
