// Finds the parts of a valid Mirror that cannot mean what they seem to. Each warning says how to write that part.
import { copyKindOf, type MirrorSpec } from "../mirror.ts";
import { groupKind } from "../object.ts";
import { conditionWarningLines } from "../rules/warnings.ts";
import { requiresMark } from "../selector.ts";

export function mirrorWarnings(spec: MirrorSpec): string[] {
  const { copy, companions = [], adopt } = spec;
  const warnings: string[] = [];
  for (const path of copy?.omit ?? []) {
    if (path.startsWith(".status.")) {
      warnings.push(`copy.omit: ${path} has no effect. Only .status as a whole can be kept from flowing back`);
    }
    if (/^\.(metadata(\.(name|namespace))?|apiVersion|kind)$/.test(path)) {
      warnings.push(`copy.omit: ${path} cannot be omitted. Name a field, as in .spec.replicas or .metadata.labels.app`);
    }
  }
  for (const [index, companion] of companions.entries()) {
    const { name } = companion;
    warnings.push(...conditionWarningLines(`companions[${index}]`, companion));
    if (/[*{},|\s]/.test(name.replace(/\$\([^)]*\)/g, ""))) {
      const advice = "Write one name for each entry, with placeholders such as $(name) or $(.spec.secrets[*].name)";
      warnings.push(`companions[${index}].name: ${JSON.stringify(name)} is read as one plain name. ${advice}`);
    }
    if (groupKind(companion) === groupKind(copyKindOf(spec)) && /^\$\((\.metadata\.)?name\)$/.test(name)) {
      warnings.push(`companions[${index}] names the copy itself, and is ignored. Remove the entry`);
    }
  }
  if (adopt && !requiresMark(adopt)) {
    warnings.push(
      "adopt: a selector that requires no label or annotation adopts nothing. Name the old agent's mark in matchLabels, or with In or Exists",
    );
  }
  return warnings;
}
