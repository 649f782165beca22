import type { OwnerReference } from "../../model/object.ts";
import type { CascadeRecord, HeldTarget, RulePreview, RuleSpec, TargetScope } from "../../model/rules/spec.ts";
import type { StoredRule } from "../../model/rules/stored.ts";

/** A DeletionRule's spec, with the name that its finalizer is made from. */
export interface RuleDefinition extends RuleSpec {
  name: string;
  /** @internal Only for a rule that is a DeletionRule in the cluster. */
  resource?: RuleResource;
}

/** @internal */
export interface RuleResource {
  /** The DeletionRule as it was first seen at its present generation. */
  object: StoredRule;
  /** Someone removed the object before the rule could withdraw. */
  removed?: boolean;
  saveCascade(record: CascadeRecord | undefined, signal: AbortSignal): Promise<void>;
}

export interface RuleStatus {
  /** Whether every watch works, every target has its finalizer, and the admission policy is in force. */
  ready: boolean;
  reason: string;
  message: string;
  /** Objects that carry the finalizer. */
  targets: number;
  heldTargets: number;
  /** The nine oldest holds and the newest. */
  held: HeldTarget[];
  /** With a `deadline`: the held targets that are past it. */
  overdueTargets?: number;
  /** How many targets the `deadline` has released, and the last ten with what still held them. */
  released?: { count: number; latest: HeldTarget[] };
  /** With `dryRun`: what the rule would do. */
  preview?: RulePreview;
  /** Parts of the rule that cannot mean what they seem to, each with how to write it. */
  warnings?: string[];
}

export interface EnforceOptions {
  /**
   * Keep a ValidatingAdmissionPolicy for the rule, which takes the right to manage those. `Refuse` needs it, and
   * without it `Cascade` can miss an orphaning delete while the controller is down. Default: false.
   */
  admissionPolicy?: boolean | { owner: OwnerReference };
  /** Called when the status changes, at most once a second. */
  onStatus?(status: RuleStatus): void;
  /** For a rule that is kept in a cluster. Default: the rule lives in the code, and changes only through `update`. */
  store?: RuleStore;
}

/** What a rule has to remember across a restart. */
export interface RuleRecord {
  /** The scopes under which objects may carry the finalizer. */
  covered: TargetScope[];
  /** The kinds in `dependents` and `awaitDeletionOf` that the cluster has been seen to serve. */
  servedKinds?: string[];
  /** The same for `awaitDeletionOf` alone. */
  awaitedKinds?: string[];
}

export interface RuleStore {
  /** What was stored when this process took the rule on. */
  previous: Partial<RuleStatus> & Partial<RuleRecord>;
  /** No finalizer is added until this has succeeded. */
  save(record: RuleRecord, signal: AbortSignal): Promise<void>;
  /** Reads, consistently, whether this definition is still the stored one. Nothing is let go or deleted unless so. */
  isCurrent(rule: RuleDefinition, signal: AbortSignal): Promise<boolean>;
}

/** A rule that is being enforced. */
export interface Enforcement {
  /** Undefined until every target has been judged once, or something has gone wrong. */
  readonly status: RuleStatus | undefined;
  /** Changes the rule. Its name, target kind and finalizer must stay. Objects that it no longer covers are let go. */
  update(rule: RuleDefinition): void;
  /**
   * Takes the finalizer off live targets, and sees terminating ones through. Resolves to true once no object has it,
   * or to false if the manager or the enforcement stops first.
   */
  withdraw(): Promise<boolean>;
  /** Stops work, and leaves every finalizer where it is. */
  stop(): void;
}
