import type { Client } from "../../kube/client.ts";
import { notYet, type Context } from "../../lifecycle/controller/index.ts";
import type { Manager } from "../../lifecycle/manager.ts";
import type { Enforcement, RuleDefinition, RuleResource, RuleStatus } from "../../lifecycle/rules/enforcement.ts";
import type { ConditionUpdate } from "../../lifecycle/status.ts";
import { conditionOf } from "../../model/conditions.ts";
import { messageOf } from "../../model/errors.ts";
import { describe, groupKind, isTerminating, refOf } from "../../model/object.ts";
import { DELETION_RULE, LATER_FIELDS, RULE_FINALIZER, type DeletionRule } from "../../model/rules/spec.ts";
import type { StoredRule } from "../../model/rules/stored.ts";
import { displacedBy } from "../../model/rules/takeover.ts";
import type { LabelSelector } from "../../model/selector.ts";
import { count } from "../../model/words.ts";
import { aborted } from "../../runtime/time.ts";

interface RunningRule {
  /** As it was first seen at its present generation. */
  rule: StoredRule;
  enforcement: Enforcement;
  withdrawn?: Promise<boolean> | true;
}

/** A status change wakes a withdrawing rule. This timer only covers a change that was missed. */
const WITHDRAWAL_RECHECK_MS = 60_000;

/** Enforces each DeletionRule, and reports in its status. Returns a way to read every rule's latest status. */
export function controlRules(
  manager: Manager,
  options: { selector?: LabelSelector } = {},
): () => Map<string, RuleStatus> {
  const { client, logger } = manager;
  /** By uid. */
  const running = new Map<string, RunningRule>();

  const controller = manager.control(DELETION_RULE, {
    finalizer: RULE_FINALIZER,
    shard: options.selector,
    // A rule says in its status why it stays.
    reportCleanup: false,

    async needsFinalizer(rule, signal) {
      // The definition refuses our finalizer on a rule with the later fields, until the status says that we know them.
      if (!rule.status?.supportedFields) await patchStatus(client, rule, { supportedFields: LATER_FIELDS }, signal);
      return !rule.spec.dryRun;
    },

    async apply(rule, context) {
      const earlier = await displacer(rule, context);
      if (!earlier) return report(rule, start(rule).enforcement.status, context);
      const message = `DeletionRule ${earlier.metadata.name} already has the finalizer ${rule.spec.finalizer} on this kind`;
      await report(
        rule,
        { ready: false, reason: "FinalizerTaken", message, targets: 0, heldTargets: 0, held: [] },
        context,
      );
      return notYet(message);
    },

    async cleanup(rule, context) {
      if (rule.spec.dryRun || (await displacer(rule, context))) return;
      const entry = withdraw(start(rule));
      if (entry.withdrawn === true) return;
      await report(rule, entry.enforcement.status, context);
      return notYet("it is withdrawing from its targets", { afterMs: WITHDRAWAL_RECHECK_MS });
    },

    async forget(rule) {
      const entry = running.get(rule.metadata.uid);
      if (!entry) return;
      const finished = entry.withdrawn === true || entry.rule.spec.dryRun;
      // A rule that still exists has moved to another operator.
      const stored = finished ? rule : await client.get(refOf(rule)).catch(() => rule);
      if (stored?.metadata.uid === rule.metadata.uid) return stop(entry);
      // Someone stripped the rule's own finalizer. Its finalizers on targets must still come off.
      entry.enforcement.update(definitionOf(entry.rule, { removed: true }));
      void Promise.resolve(withdraw(entry).withdrawn).then(() => stop(entry));
    },
  });

  // The definition also refuses the collector's write that ends a foreground delete. No handler runs for such a rule.
  manager.runtime.add(async (signal) => {
    const onChange = (_: unknown, rule: StoredRule | undefined) => {
      if (!rule || rule.status || !isTerminating(rule)) return;
      patchStatus(client, rule, { supportedFields: LATER_FIELDS }, signal).catch((error: unknown) =>
        logger.warn(
          { rule: rule.metadata.name, error: messageOf(error) },
          "could not write the status of a deleted rule",
        ),
      );
    };
    const rules = manager.runtime.home.informers.subscribe(DELETION_RULE, options, { reads: "all", onChange });
    await aborted(signal);
    rules.close();
  });

  function definitionOf(object: StoredRule, more?: Pick<RuleResource, "removed">): RuleDefinition {
    const saveCascade: RuleResource["saveCascade"] = (record, signal) =>
      patchStatus(client, object, { cascade: record ?? null }, signal);
    return { ...object.spec, name: object.metadata.name, resource: { object, saveCascade, ...more } };
  }

  function start(rule: StoredRule): RunningRule {
    const { name, uid, generation } = rule.metadata;
    const known = running.get(uid);
    if (known && known.rule.metadata.generation !== generation) {
      known.rule = rule;
      known.enforcement.update(definitionOf(rule));
    }
    if (known) return known;

    for (const other of running.values()) if (isSuccessor(rule, other.rule)) stop(other);
    const wasReady = rule.status?.observedGeneration === generation && conditionOf(rule, "Ready")?.status === "True";
    let ready = false;
    const enforcement = manager.enforce(definitionOf(rule), {
      admissionPolicy: { owner: { ...DELETION_RULE, name, uid } },
      store: {
        previous: { ...rule.status, ready: wasReady },
        save: (record, signal) => patchStatus(client, rule, record, signal),
        isCurrent: ({ resource }, signal) => isCurrent(client, resource!, signal),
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

  function withdraw(entry: RunningRule): RunningRule {
    entry.withdrawn ??= entry.enforcement.withdraw().then((done) => {
      if (done) entry.withdrawn = true;
      controller.enqueue(entry.rule.metadata);
      return done;
    });
    return entry;
  }

  function stop({ rule, enforcement }: RunningRule): void {
    enforcement.stop();
    running.delete(rule.metadata.uid);
  }

  /** The rule that has this rule's finalizer already. It is read from the server, since it may be in another shard. */
  async function displacer(rule: StoredRule, { signal }: Context<DeletionRule>): Promise<StoredRule | undefined> {
    if (rule.spec.finalizer === undefined) return undefined;
    const all = await client.list(DELETION_RULE, { signal });
    const earlier = displacedBy(all.find(({ metadata }) => metadata.uid === rule.metadata.uid) ?? rule, all);
    const entry = running.get(rule.metadata.uid);
    if (earlier && entry) stop(entry);
    return earlier;
  }

  return () =>
    new Map(
      [...running.values()].flatMap(({ rule, enforcement: { status } }) =>
        status ? [[rule.metadata.name, status]] : [],
      ),
    );
}

async function report(rule: StoredRule, status: RuleStatus | undefined, context: Context<DeletionRule>): Promise<void> {
  if (!status) return;
  const { ready, reason, message, ...counts } = status;
  // A field that is undefined is removed from the status.
  const optional = { overdueTargets: undefined, preview: undefined, warnings: undefined };
  await context.setStatus(
    { ...optional, ...counts, supportedFields: LATER_FIELDS, observedGeneration: rule.metadata.generation },
    { type: "Ready", status: ready, reason, message },
    ...(rule.spec.deadline || conditionOf(rule, "DeadlineExceeded") ? [deadlineCondition(status)] : []),
  );
}

function deadlineCondition({ overdueTargets = 0, held: [oldest] }: RuleStatus): ConditionUpdate {
  const type = "DeadlineExceeded";
  if (overdueTargets === 0 || !oldest) return { type, status: false, reason: "NoneOverdue" };
  const message = `${count(overdueTargets, "target is", "targets are")} held past the deadline: ${describe(oldest.object)} ${oldest.message}`;
  return { type, status: true, reason: "TargetsOverdue", message };
}

async function patchStatus(client: Client, rule: StoredRule, status: object, signal: AbortSignal): Promise<void> {
  const merge = { metadata: { uid: rule.metadata.uid }, status };
  await client.patch(refOf(rule), { merge }, { subresource: "status", signal });
}

/** Whether, by a consistent read, the rule has been neither edited nor deleted since this version. */
async function isCurrent(client: Client, { object, removed }: RuleResource, signal: AbortSignal): Promise<boolean> {
  const { name, uid, generation } = object.metadata;
  const stored = await client.get({ ...DELETION_RULE, name }, { signal });
  if (removed) return !stored || !isSuccessor(stored, object);
  return stored?.metadata.uid === uid && stored.metadata.generation === generation;
}

/** Whether a rule has replaced one that was removed by force, and so inherits its finalizers. */
function isSuccessor(rule: StoredRule, old: StoredRule): boolean {
  return (
    !rule.spec.dryRun &&
    rule.metadata.name === old.metadata.name &&
    groupKind(rule.spec.target) === groupKind(old.spec.target) &&
    rule.spec.finalizer === old.spec.finalizer
  );
}
