// The shape of a profile. It is checked here, and not with zod, because `why` and `plan` read CRDs' annotations and must
// not pay for loading that library.
import { isRecord } from "../object.ts";
import type { Path } from "../path.ts";
import { ProfileFault } from "./fault.ts";
import { DELETION_PROFILE, type DeletionProfile, type ProfileSpec } from "./spec.ts";

/** Gives the value without the nulls that templates leave, or throws a `ProfileFault`. It never quotes the value. */
type Check = (value: unknown, field: Path) => unknown;

const MAX_TEXT = 1000;
const MAX_LIST = 100;
const MAX_PATCH_DEPTH = 16;

function demand(holds: boolean, field: Path, problem: string): asserts holds {
  if (!holds) throw new ProfileFault(field, problem);
}

const anyText: Check = (value, field) => {
  const hint = typeof value === "object" ? "" : "; quote it, since YAML reads no, on and 1.0 as other types";
  demand(typeof value === "string", field, `must be text${hint}`);
  demand(value.length <= MAX_TEXT, field, `is over the limit of ${MAX_TEXT} characters`);
  return value;
};

const text: Check = (value, field) => {
  demand(value !== "", field, "must not be empty");
  return anyText(value, field);
};

/** What a field is compared with. Fields are compared as text, so `true` and `"true"` mean the same. */
const comparand: Check = (value, field) => {
  demand(value !== null, field, 'needs a value; "" matches an absent field');
  return anyText(typeof value === "boolean" || Number.isSafeInteger(value) ? JSON.stringify(value) : value, field);
};

const flag: Check = (value, field) => {
  demand(typeof value === "boolean", field, "must be true or false");
  return value;
};

const oneOf =
  (...choices: string[]): Check =>
  (value, field) => {
    demand(
      choices.some((choice) => choice === value),
      field,
      `must be ${choices.join(" or ")}`,
    );
    return value;
  };

const listOf =
  (check: Check): Check =>
  (value, field) => {
    demand(Array.isArray(value), field, 'must be a list; start each item with "- "');
    demand(value.length <= MAX_LIST, field, `is over the limit of ${MAX_LIST} items`);
    return value.map((item, index) => check(item, [...field, index]));
  };

const oneOrMore =
  (check: Check): Check =>
  (value, field) => {
    if (!Array.isArray(value)) return check(value, field);
    demand(value.length > 0, field, "must not be an empty list");
    return listOf(check)(value, field);
  };

const mapOf =
  (check: Check): Check =>
  (value, field) => {
    demand(isRecord(value), field, "must be a mapping");
    const entries = Object.entries(value);
    demand(entries.length <= MAX_LIST, field, `is over the limit of ${MAX_LIST} keys`);
    return Object.fromEntries(entries.map(([key, child]) => [key, check(child, [...field, key])]));
  };

const anything: Check = (value) => value;

/** The path is `spec.wayOut.patch` and then the fields of the target. */
const patchValue: Check = (value, field) => {
  demand(field.length <= MAX_PATCH_DEPTH + 3, field, `is nested more than ${MAX_PATCH_DEPTH} levels deep`);
  return isRecord(value)
    ? mapOf(patchValue)(value, field)
    : Array.isArray(value)
      ? listOf(patchValue)(value, field)
      : value;
};

const record =
  (required: Record<string, Check>, optional: Record<string, Check> = {}): Check =>
  (value, field) => {
    demand(isRecord(value), field, "must be a mapping");
    const checks = { ...required, ...optional };
    const entries = Object.entries(value).flatMap(([key, child]) => {
      const known = Object.hasOwn(checks, key);
      demand(known, [...field, key], `is not a field here; the fields are ${Object.keys(checks).join(", ")}`);
      return child == null ? [] : [[key, checks[key]!(child, [...field, key])]];
    });
    for (const key in required) demand(value[key] != null, [...field, key], "is required");
    return Object.fromEntries(entries);
  };

const condition = record({ fields: mapOf(oneOrMore(comparand)) });
const conditions = { when: condition, unless: condition };
const match = record({}, { namespace: text, name: text, labels: mapOf(anyText), fields: mapOf(comparand) });
const operator = oneOf("In", "NotIn", "Exists", "DoesNotExist");
const expression = record({ key: text, operator }, { values: listOf(anyText) });
const selector = record({}, { matchLabels: mapOf(anyText), matchExpressions: listOf(expression) });
const kind = oneOrMore(text);
const related = { apiVersion: text, selector, match, matchAny: listOf(match), ...conditions };
const via = record({ kind }, related);
const outcome = oneOf("Hang", "Skip");
const entries = (optional: Record<string, Check>, required: Record<string, Check> = {}) =>
  listOf(record({ kind, ...required }, { ...related, if: condition, via, ...optional }));

const spec = record(
  { target: record({ apiVersion: text, kind }) },
  {
    finalizer: oneOrMore(text),
    role: oneOf("Cleanup", "Guard", "Record"),
    controller: record({ name: text }, { programs: listOf(text), outside: flag }),
    forcing: record({ cost: text }, { destroys: flag }),
    waitsFor: entries({ until: oneOf("Gone", "Terminating"), remedy: text }),
    takes: entries({ wait: flag, evicts: flag, propagation: oneOf("Background", "Foreground", "Orphan") }),
    needs: entries({ otherwise: outcome }),
    spares: entries({}, { reason: text }),
    destroys: listOf(record({ what: text }, { ...conditions, data: flag })),
    keep: text,
    paused: oneOrMore(record({}, { ...conditions, annotation: text, via, outcome, reason: text, remedy: text })),
    wayOut: record({ how: text, cost: text }, { patch: mapOf(patchValue) }),
    incomplete: flag,
    note: text,
    source: record(
      { project: text, checked: oneOf("Read", "Run") },
      { repository: text, commit: text, files: listOf(text) },
    ),
    unconfirmed: text,
  },
);

const document = record({
  apiVersion: oneOf(DELETION_PROFILE.apiVersion),
  kind: oneOf(DELETION_PROFILE.kind),
  metadata: record({ name: text }, { namespace: anything, labels: anything, annotations: anything }),
  spec,
});

export function checkProfile(value: unknown): DeletionProfile {
  return document(value, []) as DeletionProfile;
}

export function checkSpec(value: unknown): ProfileSpec {
  return spec(value, ["spec"]) as ProfileSpec;
}
