import { isDeepStrictEqual } from "node:util";
import {
  notYet,
  type Client,
  type Context,
  type Enforcement,
  type Manager,
  type RuleDefinition,
  type RuleStatus,
} from "../../index.ts";
import { groupKind, refOf, type Stored } from "../../model/object.ts";
import { DELETION_RULE, RULE_FINALIZER, type DeletionRule, type DeletionRuleStatus } from "../../model/rules/spec.ts";
import { displacedBy } from "../../model/rules/takeover.ts";
import type { LabelSelector } from "../../model/selector.ts";

type StoredRule = Stored<DeletionRule>;

interface Running {
  rule: StoredRule;
  enforcement: Enforcement;
  withdrawn?: Promise<boolean> | true;
}

/** A status change wakes a withdrawing rule, so this only bounds the damage of a missed one. */
const WITHDRAWAL_RECHECK_MS = 60_000;

/** Enforces each DeletionRule, and reports in its status. Returns a way to read every rule's latest status. */
export function controlRules(
  manager: Manager,
  options: { selector?: LabelSelector } = {},
): () => Map<string, RuleStatus> {
  const { client, logger } = manager;
  const running = new Map<string, Running>();

  const controller = manager.control(DELETION_RULE, {
    finalizer: RULE_FINALIZER,
    shard: options.selector,
    // A rule says in its status why it stays.
    reportCleanup: false,

    async apply(rule, context) {
      const senior = await displacer(rule, context);
      if (!senior) return report(rule, start(rule).enforcement.status, context);
      const message = `DeletionRule ${senior.metadata.name} already has the finalizer ${rule.spec.finalizer} on this kind`;
      await report(
        rule,
        { ready: false, reason: "FinalizerTaken", message, targets: 0, heldTargets: 0, held: [] },
        context,
      );
      return notYet(message);
    },

    async cleanup(rule, context) {
      if (await displacer(rule, context)) return;
      const entry = withdraw(start(rule));
      if (entry.withdrawn === true) return;
      await report(rule, entry.enforcement.status, context);
      return notYet("it is withdrawing from its targets", { afterMs: WITHDRAWAL_RECHECK_MS });
    },

    async forget(rule) {
      const entry = running.get(rule.metadata.uid);
      if (!entry) return;
      // Either it has moved to another operator, or someone stripped its finalizer: then no finalizer may outlive it.
      const stored = entry.withdrawn === true ? rule : await client.get(refOf(rule)).catch(() => rule);
      if (stored?.metadata.uid === rule.metadata.uid) stop(entry);
      else void Promise.resolve(withdraw(entry).withdrawn).then(() => stop(entry));
    },
  });

  function start(rule: StoredRule): Running {
    const { name, uid, generation } = rule.metadata;
    const definition = { ...rule.spec, name };
    const known = running.get(uid);
    if (known) {
      known.rule = rule;
      known.enforcement.update(definition);
      return known;
    }
    for (const other of running.values()) if (isSuccessor(rule, other.rule)) stop(other);
    const { conditions = [], observedGeneration, ...previous } = rule.status ?? {};
    let ready = false;
    const enforcement = manager.enforce(definition, {
      admissionPolicy: { owner: { ...DELETION_RULE, name, uid } },
      store: {
        previous: { ...previous, ready: observedGeneration === generation && conditions[0]?.status === "True" },
        save: (record, signal) => save(client, rule, record, signal),
        isCurrent: (enforced, signal) => isStored(client, rule, enforced, signal),
      },
      onStatus(status) {
        if (status.ready && !ready) logger.info({ rule: name, targets: status.targets }, "the rule is ready");
        ready = status.ready;
        controller.enqueue({ name });
      },
    });
    const entry = { rule, enforcement };
    running.set(uid, entry);
    return entry;
  }

  function withdraw(entry: Running): Running {
    entry.withdrawn ??= entry.enforcement.withdraw().then((done) => {
      if (done) entry.withdrawn = true;
      controller.enqueue(entry.rule.metadata);
      return done;
    });
    return entry;
  }

  function stop({ rule, enforcement }: Running): void {
    enforcement.stop();
    running.delete(rule.metadata.uid);
  }

  /** Read from the server, since the other rule may belong to another operator's shard. */
  async function displacer(rule: StoredRule, { signal }: Context<DeletionRule>): Promise<StoredRule | undefined> {
    if (rule.spec.finalizer === undefined) return undefined;
    const all = await client.list(DELETION_RULE, { signal });
    const senior = displacedBy(all.find(({ metadata }) => metadata.uid === rule.metadata.uid) ?? rule, all);
    const entry = running.get(rule.metadata.uid);
    if (senior && entry) stop(entry);
    return senior;
  }

  return () =>
    new Map(
      [...running.values()].flatMap(({ rule, enforcement: { status } }) =>
        status ? [[rule.metadata.name, status]] : [],
      ),
    );
}

async function report(
  rule: StoredRule,
  status: RuleStatus | undefined,
  { setStatus }: Context<DeletionRule>,
): Promise<void> {
  if (!status) return;
  const { ready, reason, message, ...counts } = status;
  await setStatus(
    { ...counts, observedGeneration: rule.metadata.generation },
    { type: "Ready", status: ready, reason, message },
  );
}

async function save(client: Client, rule: StoredRule, status: DeletionRuleStatus, signal: AbortSignal): Promise<void> {
  const merge = { metadata: { uid: rule.metadata.uid }, status };
  await client.patch(refOf(rule), { merge }, { subresource: "status", signal });
}

async function isStored(
  client: Client,
  rule: StoredRule,
  enforced: RuleDefinition,
  signal: AbortSignal,
): Promise<boolean> {
  const stored = await client.get({ ...DELETION_RULE, name: enforced.name }, { signal });
  if (stored?.metadata.uid === rule.metadata.uid)
    return isDeepStrictEqual({ ...stored.spec, name: enforced.name }, enforced);
  return !stored || !isSuccessor(stored, rule);
}

/** Whether a rule has come in the place of one that was forced away, and so inherits its finalizers. */
function isSuccessor(rule: StoredRule, old: StoredRule): boolean {
  const identity = ({ metadata, spec }: StoredRule) => [metadata.name, groupKind(spec.target), spec.finalizer];
  return isDeepStrictEqual(identity(rule), identity(old));
}
