import { refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { Backflow } from "./backflow.ts";
import type { Companions } from "./companions.ts";
import type { Context } from "./context.ts";
import type { About, Note } from "./ledger.ts";
import { Writer } from "./writer.ts";

/** What is remembered of one source and its copy, to spare requests. Losing it loses nothing. */
export class Pair {
  readonly writer: Writer;
  readonly backflow: Backflow;
  /** The companions whose going its teardown waits for. */
  awaited: string[] = [];

  constructor(context: Context) {
    this.writer = new Writer(context);
    this.backflow = new Backflow(context);
  }
}

/** One look at a pair. `source` and `local` start as the caches have them, and become what was last read. */
export class Turn implements About {
  readonly notes: Note[] = [];
  readonly key: string;
  readonly place: Pick<Ref, "namespace" | "name">;
  readonly context: Context;
  readonly pair: Pair;
  readonly companions: Companions;
  source: KubeObject | undefined;
  local: KubeObject | undefined;

  constructor(key: string, context: Context, pair: Pair, companions: Companions) {
    const slash = key.indexOf("/");
    this.key = key;
    this.place = slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
    this.context = context;
    this.pair = pair;
    this.companions = companions;
  }

  get ref(): Ref {
    return this.source ? refOf(this.source) : { ...this.context.plan.source, ...this.place };
  }

  tell(reason: string, message: string): void {
    this.context.ledger.tell(this, { reason, message });
  }

  awaitCompanions(terms: string[]): void {
    this.companions.await(this.key, this.pair.awaited, terms);
    this.pair.awaited = terms;
  }
}
