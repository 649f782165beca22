// The shape of what `manager.enforce` and `manager.mirror` are given in code. A DeletionRule or a Mirror gets the same
// from its CRD's schema. What the values mean, selectors included, is checked when the rule or mirror is compiled.
import { anything, callback, checkArgument, flag, KIND, listOf, oneOf, options } from "../model/options.ts";
import { required, text } from "../model/options.ts";
import type { DependentMatch, DependentSpec, RuleSpec } from "../model/rules/spec.ts";
import { connectedClient } from "./connect.ts";
import type { MirrorOptions, MirrorWithdrawal } from "./mirror/options.ts";
import type { EnforceOptions, RuleDefinition } from "./rules/enforcement.ts";

const condition = options({ fields: anything });
const scope = { ...KIND, selector: anything, when: condition, unless: condition };
const match = options<DependentMatch>({ namespace: text, name: text, labels: anything, fields: anything });

const RULE = options<RuleDefinition>({
  name: required(text),
  target: required(options<RuleSpec["target"]>({ ...scope, namespaceSelector: anything, names: listOf(text) })),
  dependents: listOf(
    options<DependentSpec>({ ...scope, match, matchAny: listOf(match), onDelete: oneOf("Wait", "Cascade", "Refuse") }),
  ),
  awaitDeletionOf: listOf(options({ ...KIND, name: required(text), namespace: text })),
  finalizer: text,
  suspend: flag,
  removeOnly: flag,
  // oxlint-disable-next-line unicorn/no-thenable -- This object is never awaited.
  deadline: options({ after: required(text), then: oneOf("Report", "Release") }),
  dryRun: flag,
  resource: anything,
});
const ENFORCE = options<EnforceOptions>({ admissionPolicy: anything, onStatus: callback, store: anything });

const MIRROR = options<MirrorOptions>({
  name: required(text),
  source: required(
    options({
      ...KIND,
      namespace: text,
      selector: anything,
      client: connectedClient,
      kubeconfigSecretRef: options({ namespace: required(text), name: required(text), key: text }),
    }),
  ),
  copy: options({ apiVersion: text, kind: text, omit: listOf(text), shape: callback }),
  companions: listOf(options({ ...KIND, name: required(anything), if: condition, ifNot: condition })),
  retiredFinalizers: listOf(text),
  adopt: anything,
  missingNamespace: oneOf("Wait", "Create"),
  onStatus: callback,
  store: anything,
});

/** A rule with a store is not checked here: a stored rule that is wrong says so in its status. */
export function checkRule(rule: RuleDefinition, given: EnforceOptions): void {
  checkArgument("enforce", given, ENFORCE);
  if (!given.store) checkArgument(`rule ${rule?.name}`, rule, RULE);
}

/** A mirror with a store is not checked here, for the same reason as a stored rule. */
export function checkMirror(given: MirrorOptions): void {
  if (!given?.store) checkArgument(`mirror ${given?.name}`, given, MIRROR);
}

export function checkWithdrawal(how: MirrorWithdrawal): void {
  checkArgument("withdraw", how, required(oneOf("Orphan", "Delete", "Abandon")), "the argument");
}
