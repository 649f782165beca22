import { printable } from "../../terminal.ts";

/** HTML that is safe to put in the page as it is. */
export interface Markup {
  readonly source: string;
}

type Part = Markup | string | number | false | undefined | readonly Part[];

export const escaped = (text: string): Markup => ({ source: text.replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`) });

function sourceOf(part: Part): string {
  if (part === false || part === undefined) return "";
  if (typeof part !== "object") return escaped(printable(String(part))).source;
  return "source" in part ? part.source : part.map(sourceOf).join("");
}

/** A template in which every string is escaped, so that text from a cluster stays text. */
export function markup(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return { source: String.raw({ raw: literals }, ...parts.map(sourceOf)) };
}
