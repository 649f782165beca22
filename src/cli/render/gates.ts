// What `--fail-on` and `--retain-volumes` add to the text of a plan.
import type { FailOn } from "../../change/fail-on.ts";
import type { Ref } from "../../model/object.ts";
import { paint, printable } from "../terminal.ts";
import { objects } from "../summary/names.ts";

/** Empty if no condition failed. */
export function failedOnText(failed: readonly FailOn[] = []): string {
  return failed.length > 0 ? paint(["bold", "red"], `The plan fails --fail-on ${failed.join(",")}.`) : "";
}

/** Empty if there is no volume to retain. */
export function retainText(volumes: readonly Ref[] = []): string {
  if (volumes.length === 0) return "";
  return printable(`First set to Retain, so that the data stays and is still paid for: ${objects(volumes)}.`);
}
