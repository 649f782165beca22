import type { Client } from "../../kube/client.ts";
import type { Identity } from "../../model/mirror/marks.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { selects } from "../../model/selector.ts";
import type { Hub } from "./hub.ts";
import type { Ledger } from "./ledger.ts";
import type { Plan } from "./plan.ts";
import type { OpenRecord } from "./record.ts";

/** What all the work of one connection shares. */
export interface Context {
  plan: Plan;
  me: Identity;
  finalizer: string;
  hub: Hub;
  member: Client;
  record: OpenRecord;
  ledger: Ledger;
  signal: AbortSignal;
  /** The mirror is being deleted, and its copies with it. */
  deleting: boolean;
  /** A read of the hub that may permit a delete. It throws unless the hub, and the mirror, are what we took them for. */
  confirmed<T>(read: (hub: Client) => Promise<T>): Promise<T>;
}

/** Whether this source is to have a copy. */
export function isWanted({ plan, deleting }: Context, source: KubeObject | undefined): boolean {
  return source !== undefined && !deleting && !isTerminating(source) && selects(plan.selector, source.metadata.labels);
}
