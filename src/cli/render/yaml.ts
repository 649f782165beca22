import { stringify } from "yaml";
import { printable } from "../terminal.ts";

const CONTROLS = /[\x7f-\x9f\p{Bidi_Control}]/gu;

/** Reads the same under YAML 1.1, which kubectl and most tools use, and under 1.2: a name such as `no` is quoted. */
export function renderYaml(data: unknown): string {
  const options = { compat: "yaml-1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
  const text = stringify(data, options);
  if (text.search(CONTROLS) < 0) return text;
  // A terminal would obey control characters, and only inside double quotes can they be escaped.
  return stringify(data, { ...options, defaultStringType: "QUOTE_DOUBLE", defaultKeyType: "PLAIN" }).replace(
    CONTROLS,
    printable,
  );
}
