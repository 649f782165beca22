import { describe, groupKind, identify } from "../model/object.ts";
import { shellCommand } from "../model/words.ts";
import type { Recorder } from "../runtime/events.ts";
import type { Logger } from "../runtime/logger.ts";
import { LISTING, type Gap } from "./kind-cache.ts";
import type { StuckDeletion } from "./stuck.ts";

/** By default the API server keeps an Event for an hour. */
const REPEAT_MS = 50 * 60_000;
/** A culprit can change at every analysis, as where a Deployment replaces the Pods that hold a claim. */
const NEW_CULPRIT_MS = 5 * 60_000;

/** Tells of each change in what is stuck or unread: in the log and, given a recorder, in an Event on the stuck object. */
export class Announcer {
  readonly #logger: Logger;
  readonly #recorder: Recorder | undefined;
  #stuck = new Map<string, { object: string; code: string; culprit: string; at: number }>();
  #gaps = new Map<string, string>();

  constructor(logger: Logger, recorder: Recorder | undefined) {
    this.#logger = logger;
    this.#recorder = recorder;
  }

  /** `shown` are the deletions that have a series, which also bounds the Events. */
  stuck(shown: readonly StuckDeletion[], all: readonly StuckDeletion[]): void {
    for (const { object, code, culprit, summary, confidence } of shown) {
      const { uid, name, namespace } = object.metadata;
      const told = this.#stuck.get(uid);
      const quietMs = told?.culprit === identify(culprit) ? REPEAT_MS : NEW_CULPRIT_MS;
      if (told?.code === code && performance.now() - told.at < quietMs) continue;
      this.#stuck.set(uid, { object: describe(object), code, culprit: identify(culprit), at: performance.now() });
      const target = [`${groupKind(object)}/${name}`, ...(namespace ? ["-n", namespace] : [])];
      const command = shellCommand("kubectl", "lastrites", "why", ...target);
      this.#logger.warn({ object: describe(object), code, culprit: describe(culprit), command }, "a deletion is stuck");
      const doubt = confidence === "likely" ? " (likely)" : "";
      const message = `${code}, at ${describe(culprit)}: ${summary}${doubt}. To see why: ${command}`;
      this.#recorder?.schedule(uid, object, { type: "Warning", reason: "DeletionStuck", message });
    }
    const still = new Set(all.map(({ object }) => object.metadata.uid));
    for (const [uid, { object }] of this.#stuck) {
      if (still.has(uid)) continue;
      this.#stuck.delete(uid);
      this.#recorder?.cancel(uid);
      this.#logger.info({ object }, "no longer the root of a stuck deletion");
    }
  }

  gaps(gaps: readonly Gap[]): void {
    const now = new Map(gaps.filter(({ code }) => code !== LISTING).map((gap) => [gap.resource, gap]));
    for (const { resource, code, reason } of now.values()) {
      if (this.#gaps.get(resource) !== code) this.#logger.warn({ resource, code, reason }, "not reading");
      this.#gaps.set(resource, code);
    }
    for (const resource of this.#gaps.keys()) {
      if (gaps.some((gap) => gap.resource === resource)) continue;
      this.#gaps.delete(resource);
      this.#logger.info({ resource }, "no longer unread");
    }
  }
}
