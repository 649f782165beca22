import { messageOf } from "../../model/errors.ts";
import { faultAt, LIMITS, lineFinder, TOO_DEEP, type ParsedDocument } from "./document.ts";

/**
 * The objects of a JSON file, which may follow one another as `jq` prints them. Undefined if the text may be YAML,
 * which can start with a brace too.
 */
export function parseJson(text: string, file: string): ParsedDocument[] | undefined {
  const lineOf = lineFinder(text);
  const documents: ParsedDocument[] = [];
  const nonBlank = /\S|$/g;
  for (let start = text.search(nonBlank); start < text.length; start = nonBlank.exec(text)?.index ?? text.length) {
    if (text[start] !== "{") {
      if (documents.length < 2) return undefined;
      throw faultAt(file, lineOf(start), "not valid JSON: another object was expected");
    }
    const { end, items, tooDeep } = outline(text, start);
    if (tooDeep) throw faultAt(file, lineOf(end), TOO_DEEP, "LimitExceeded");
    try {
      documents.push({ value: JSON.parse(text.slice(start, end)), line: lineOf(start), itemLines: items.map(lineOf) });
    } catch (error) {
      if (documents.length === 0 && text.length <= LIMITS.yamlObjectChars) return undefined;
      // Only the position is safe to repeat: the message quotes the text.
      const position = /JSON at position (\d+)/.exec(messageOf(error))?.[1];
      const problem = position ? "not valid JSON" : "the object that starts here is not valid JSON, or is cut short";
      throw faultAt(file, lineOf(start + Number(position ?? 0)), problem);
    }
    nonBlank.lastIndex = end;
  }
  return documents;
}

/** Where the object that opens at `start` ends, and where its `items` start. It checks no syntax. */
function outline(text: string, start: number): { end: number; items: number[]; tooDeep?: true } {
  const items: number[] = [];
  const marks = /["[\]{}]/g;
  let depth = 0;
  let inItems = false;
  marks.lastIndex = start;
  while (marks.test(text)) {
    const at = marks.lastIndex - 1;
    const mark = text[at];
    if (mark === '"') {
      if (depth === 1) inItems = text.startsWith('"items"', at);
      marks.lastIndex = endOfString(text, at);
    } else if (mark === "{" || mark === "[") {
      if (inItems && depth === 2) items.push(at);
      if (++depth > LIMITS.depth) return { end: at, items, tooDeep: true };
    } else if (--depth === 0) return { end: at + 1, items };
  }
  return { end: text.length, items };
}

function endOfString(text: string, open: number): number {
  for (let quote = text.indexOf('"', open + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}
