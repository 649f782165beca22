import { LastritesError } from "../errors.ts";
import type { Path } from "../path.ts";

/** A fault in one field of a profile. The loader turns `field` into a line number. */
export class ProfileFault extends LastritesError {
  readonly field: Path;

  constructor(field: Path, problem: string) {
    const name = field.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
    super("InvalidProfile", name ? `${name.slice(1)}: ${problem}` : problem);
    this.field = field;
  }
}

/** Blames `field` for an error that names no field yet. */
export function atField<T>(field: Path, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    const unplaced = error instanceof LastritesError && !(error instanceof ProfileFault);
    throw unplaced ? new ProfileFault(field, error.message) : error;
  }
}
