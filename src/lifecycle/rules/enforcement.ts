import type { OwnerReference } from "../../model/object.ts";
import type { HeldTarget, RuleSpec, TargetScope } from "../../model/rules/spec.ts";

/** A DeletionRule's spec, with the name that its finalizer is made from. */
export interface RuleDefinition extends RuleSpec {
  name: string;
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
}

export interface EnforceOptions {
  /**
   * Keep a ValidatingAdmissionPolicy for the rule, which takes the right to manage those. `Refuse` needs it, and
   * without it `Cascade` can miss an orphaning delete while the controller is down. Default: false.
   */
  admissionPolicy?: boolean | { owner: OwnerReference };
  /** Called when the status changes, at most once a second. */
  onStatus?(status: RuleStatus): void;
  /** For a rule that is kept in a cluster. Default: the rule lives in the code, and never changes behind its back. */
  store?: RuleStore;
}

/** What a rule has to remember across a restart. */
export interface RuleRecord {
  /** The scopes under which objects may carry the finalizer. */
  covered: TargetScope[];
  /** The kinds in `awaitDeletionOf` that the cluster has been seen to serve. */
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
