import type { MirrorCounts } from "../../model/mirror.ts";
import { describe } from "../../model/object.ts";
import { count } from "../../model/words.ts";
import { noteOf } from "./ledger.ts";
import type { MirroringStatus } from "./options.ts";

export function failedStatus(error: unknown, connected: boolean): MirroringStatus {
  const { reason, message } = noteOf(error);
  return { connected, ready: false, reason, message };
}

export function statusOf(counts: MirrorCounts, error: Error | undefined, deleting: boolean): MirroringStatus {
  const say = (ready: boolean, reason: string, message: string) => ({
    connected: true,
    ready,
    reason,
    message,
    counts,
  });
  const { problems, failingSources, held, heldSources, sources } = counts;
  const [first, total] = problems[0] || !deleting ? [problems[0], failingSources] : [held[0], heldSources];
  if (error) return say(false, noteOf(error).reason, `the member: ${noteOf(error).message}`);
  if (first) {
    const more = total > 1 ? ` (and ${count(total - 1, "more source")})` : "";
    return say(false, first.reason, `${describe(first.object)}: ${first.message}${more}`);
  }
  return deleting
    ? say(false, "Deleting", "tearing the copies down")
    : say(true, "Mirrored", `${count(sources, "source")} mirrored`);
}
