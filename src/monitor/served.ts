import type { Client } from "../kube/client.ts";
import type { Catalog } from "../kube/discovery.ts";
import { releaseOf } from "../kube/snapshot/take.ts";
import { pause } from "../runtime/time.ts";
import { gapOf, LISTING, type Gap } from "./kind-cache.ts";

/** Discovery cannot be watched, and lags behind the CRDs and APIServices that can. */
const POLL_MS = 3000;
const POLLS_PER_RELEASE = 100;
/** A connection that drops its traffic gives no error for a minute. */
const SILENT_MS = 15_000;
const RESOURCE = "discovery";

/** What the cluster serves, from polling discovery. The same polls show whether the API server can be reached. */
export class ServedKinds {
  /** The last answer. */
  catalog: Catalog = { resources: [], unavailable: [] };
  release: string | undefined;
  #error: Error | undefined;
  #answeredAt: number | undefined;

  /** Set while the API server does not answer. */
  get gap(): Gap | undefined {
    if (this.#error) return gapOf(RESOURCE, this.#error);
    if (this.#answeredAt === undefined) return { resource: RESOURCE, code: LISTING, reason: "no answer has come yet" };
    const isSilent = performance.now() - this.#answeredAt > SILENT_MS;
    return isSilent ? { resource: RESOURCE, code: "Unreachable", reason: "the API server is silent" } : undefined;
  }

  async poll(client: Client, signal: AbortSignal): Promise<void> {
    for (let round = 0; !signal.aborted; round++) {
      try {
        this.catalog = await client.discovery.refresh();
        if (!this.release || round % POLLS_PER_RELEASE === 0)
          this.release = (await releaseOf(client, signal)) ?? this.release;
        [this.#answeredAt, this.#error] = [performance.now(), undefined];
      } catch (error) {
        this.#error = error as Error;
      }
      await pause(POLL_MS, signal);
    }
  }
}
