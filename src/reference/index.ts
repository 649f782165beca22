// What each stable code means. `npm run api` writes docs/reference/codes.md from these tables, and nothing else imports
// them, so they add nothing to the command line or the library. The texts are Markdown, with links relative to that page.
import type { EXIT } from "../cli/terminal.ts";

export const EXIT_MEANINGS: Record<keyof typeof EXIT, string> = {
  ok: "Nothing is wrong.",
  error: "An [error](#errors) stopped the command.",
  found: "Something is or would be stuck, refused or found.",
  blind: "Nothing was found, but something could not be read.",
};
