// What `--fail-on` and `--retain-volumes` add to the text of a plan.
import type { FailOn } from "../../change/fail-on.ts";
import type { Ref } from "../../model/object.ts";
import { paint } from "../terminal.ts";
import type { VolumeDetails } from "../../model/volumes.ts";
import type { Line } from "../summary/index.ts";
import { naming } from "../summary/names.ts";

/** Empty if no condition failed. */
export function failedOnText(failed: readonly FailOn[] = []): string {
  return failed.length > 0 ? paint(["bold", "red"], `The plan fails --fail-on ${failed.join(",")}.`) : "";
}

/** Empty if there is no volume to retain. */
export function retainLines(retains: readonly Ref[] = [], volumes?: readonly VolumeDetails[]): Line[] {
  const sentence = (names: string) => `First set to Retain, so that the data stays and is still paid for: ${names}.`;
  return retains.length > 0 ? [naming(retains, volumes, sentence)] : [];
}
