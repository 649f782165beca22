import { groupKind, isRecord, type Kind } from "../object.ts";
import { ProfileFault } from "./fault.ts";
import { parseProfile } from "./profile.ts";
import { checkSpec } from "./schema.ts";
import type { ProfileSpec } from "./spec.ts";

/** The profiles in a CRD's annotation, for that CRD's `kind`. Throws a `ProfileFault` if any of them is broken. */
export function parseProfileAnnotation(text: string, kind: Kind): ProfileSpec[] {
  return [parseJson(text)].flat().map((value) => {
    const spec = checkSpec(isRecord(value) ? { target: kind, ...value } : value);
    const { apiVersion, kind: name } = spec.target;
    if (typeof name !== "string" || groupKind({ apiVersion, kind: name }) !== groupKind(kind)) {
      throw new ProfileFault(["spec", "target"], `must be ${groupKind(kind)}, the CRD's own kind, or be left out`);
    }
    parseProfile(spec);
    // Whoever can annotate a CRD must not choose what `fix` writes with a user's rights, nor claim that a profile was run.
    const { wayOut, source } = spec;
    return {
      ...spec,
      wayOut: wayOut && { ...wayOut, patch: undefined },
      source: source && { ...source, checked: "Read" },
    };
  });
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text.
    throw new ProfileFault([], "not valid JSON");
  }
}
