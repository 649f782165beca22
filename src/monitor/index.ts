// The monitor: `why` for the whole cluster, run again and again on a cache that watches keep up to date.
// cluster-cache.ts gives the snapshots, stuck.ts picks the stuck deletions, and metrics.ts and announcer.ts tell of them.
import type { Client } from "../kube/client.ts";
import { messageOf } from "../model/errors.ts";
import { Graph } from "../model/graph.ts";
import { resourceName } from "../model/kinds.ts";
import { MONITOR } from "../model/marks.ts";
import { nearest } from "../model/nearest.ts";
import { Recorder } from "../runtime/events.ts";
import type { Logger } from "../runtime/logger.ts";
import { pause } from "../runtime/time.ts";
import { Announcer } from "./announcer.ts";
import { ClusterCache, type CacheOptions } from "./cluster-cache.ts";
import { LISTING } from "./kind-cache.ts";
import type { MonitorState } from "./metrics.ts";
import { ServedKinds } from "./served.ts";
import { StuckFinder } from "./stuck.ts";

export interface MonitorOptions extends CacheOptions {
  logger: Logger;
  /** The most stuck deletions to report one by one. */
  maxSeries: number;
  /** Whether to write an Event on each of those. Without this, the monitor only lists and watches. */
  events: boolean;
}

/** The pause between two analyses. A cause can appear with no event at all, since several depend on time. */
const [MIN_PAUSE_MS, MAX_PAUSE_MS] = [2000, 3000];
/** Within those bounds, the pause is this many times as long as the analysis took. */
const PAUSE_PER_WORK = 20;
const STARTING_PAUSE_MS = 200;
/** The first analysis waits for every list, but no longer than this, since one API that hangs must not hide the rest. */
const MAX_START_MS = 60_000;

export class Monitor {
  readonly #client: Client;
  readonly #options: MonitorOptions;
  readonly #served = new ServedKinds();
  readonly #finder = new StuckFinder();
  #cache: ClusterCache | undefined;
  #found: MonitorState["found"];
  /** The cache's count of changes at the last analysis. */
  #analysed: number | undefined;
  #failure: string | undefined;

  constructor(client: Client, options: MonitorOptions) {
    this.#client = client;
    this.#options = options;
  }

  get state(): MonitorState {
    const gaps = [this.#served.gap ?? [], this.#cache?.gaps ?? []].flat();
    return { problem: this.#problem(), found: this.#found, gaps };
  }

  /** Runs until the signal aborts, through any failure. While the monitor is blind, its last findings stand. */
  async run(signal: AbortSignal): Promise<void> {
    const { logger, events } = this.#options;
    // The recorder logs a refused Event as a detail, but here the user has asked for Events.
    const recorder = events ? new Recorder(this.#client, loudly(logger), MONITOR) : undefined;
    const announcer = new Announcer(logger, recorder);
    void this.#served.poll(this.#client, signal);
    for (let waitsUntil: number | undefined; !signal.aborted;) {
      const began = performance.now();
      announcer.gaps(this.state.gaps);
      try {
        if (!this.#served.gap) {
          const cache = (this.#cache ??= this.#createCache());
          waitsUntil ??= performance.now() + MAX_START_MS;
          cache.update();
          const isListed = !cache.gaps.some(({ code }) => code === LISTING) || performance.now() > waitsUntil;
          if (cache.seesAnything && (this.#found || isListed)) this.#analyse(cache, announcer);
          this.#failure = undefined;
        }
      } catch (error) {
        if (this.#failure !== messageOf(error)) logger.error({ error: messageOf(error) }, "the analysis failed");
        this.#failure = messageOf(error);
      }
      const rest = Math.min(Math.max((performance.now() - began) * PAUSE_PER_WORK, MIN_PAUSE_MS), MAX_PAUSE_MS);
      await pause(this.#found || this.#failure ? rest : STARTING_PAUSE_MS, signal);
    }
    this.#cache?.stop();
    recorder?.stop();
  }

  #createCache(): ClusterCache {
    const names = this.#served.catalog.resources.map(resourceName);
    for (const resource of this.#options.skip.filter((name) => !names.includes(name))) {
      const fields = { resource, similar: nearest(resource, names) };
      this.#options.logger.warn(fields, "--skip names a resource that the cluster does not serve now");
    }
    return new ClusterCache(this.#client, this.#served, this.#options);
  }

  #analyse(cache: ClusterCache, announcer: Announcer): void {
    if (cache.changes === this.#analysed && !this.#finder.hasUnfinished) return;
    const { maxSeries, logger } = this.#options;
    const snapshot = cache.snapshot();
    const all = this.#finder.find(new Graph(snapshot));
    const stuck = all.slice(0, maxSeries);
    if (!this.#found) logger.info({ objects: snapshot.objects.length, stuck: all.length }, "watching the cluster");
    [this.#found, this.#analysed] = [{ stuck, dropped: all.length - stuck.length }, cache.changes];
    announcer.stuck(stuck, all);
  }

  /** Anyone can call the probe, so the server's messages, which name the account, stay in the log. */
  #problem(): string | undefined {
    if (this.#failure !== undefined) return "the analysis fails: the log says why";
    const { gap } = this.#served;
    if (gap && gap.code !== LISTING) return "cannot read the API server: the log says why";
    if (!this.#found && (!this.#cache || this.#cache.gaps.some(({ code }) => code === LISTING))) return STARTING;
    if (!this.#cache?.seesAnything) return "cannot watch any kind: the log says why";
    return this.#found ? undefined : STARTING;
  }
}

const STARTING = "the cluster is being listed";

function loudly(logger: Logger): Logger {
  const warn = logger.warn.bind(logger);
  return { debug: warn, info: warn, warn, error: logger.error.bind(logger) };
}
