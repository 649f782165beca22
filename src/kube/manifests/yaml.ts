import { Composer, isMap, isSeq, Lexer, Parser, type CST, type ErrorCode, type ParsedNode } from "yaml";
import { isRecord } from "../../model/object.ts";
import { faultAt, LIMITS, lineFinder, mebibytes, TOO_DEEP, type ParsedDocument } from "./document.ts";
import { YamlConverter } from "./values.ts";

/** Our wording of the parser's errors, since its own messages quote the text, which may be a Secret. */
const PROBLEMS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "a backslash in double quotes starts no escape; use single quotes",
  BAD_INDENT: "the indentation does not line up, or a bracket is not closed",
  BAD_SCALAR_START: "a value starts with a reserved character; quote it",
  BLOCK_AS_IMPLICIT_KEY: 'the indentation does not line up, or a value that holds ": " needs quotes',
  BLOCK_IN_FLOW: "a comma or a closing bracket is missing",
  KEY_OVER_1024_CHARS: "a key is longer than 1,024 characters",
  MISSING_CHAR: "a quote, bracket, comma, colon or space is missing",
  MULTILINE_IMPLICIT_KEY: "a colon, or the space after it, is missing",
  TAB_AS_INDENT: "a tab is used for indentation, where only spaces are allowed",
};

/** Typical leftovers of pasted text. On the line of a fault, they explain it better than the parser can. */
const PASTED: [RegExp, string][] = [
  [/^ *```/, "this is a Markdown code fence; remove it"],
  [/^ *\/[/*]/, "a comment starts with # in YAML, and JSON has none"],
  [/\u00a0/, "this line has a no-break space; retype its spaces"],
];

/** The library reads only the structure. `YamlConverter` gives scalars and tags the meaning that kubectl does. */
const AS_TEXT = { schema: "failsafe", resolveKnownTags: false, uniqueKeys: false };

/** Items of a List that are turned into values at once. */
const BATCH = 32;

/**
 * The documents of a YAML file. A syntax tree takes a hundred times the memory of its text, so the items of a List
 * are taken out of the tree as they end, and limits are checked while it grows.
 */
export function parseYaml(text: string, file: string): ParsedDocument[] {
  const lineOf = lineFinder(text);
  const fault = (offset: number, problem: string, code?: string) => faultAt(file, lineOf(offset), problem, code);
  const converter = new YamlConverter(fault);
  const parser = new Parser();
  const documents: ParsedDocument[] = [];
  let takenOut = { items: [] as unknown[], lines: [] as number[] };
  let treeStart = 0;
  let anchored = false;

  const compose = (token: CST.Token): ParsedNode | null => {
    const [document] = new Composer(AS_TEXT).compose([token], true);
    const [error] = document?.errors ?? [];
    if (error) {
      const [at] = error.pos;
      const [line = ""] = text.slice(text.lastIndexOf("\n", at - 1) + 1).split("\n", 1);
      const problem = PASTED.find(([sign]) => sign.test(line))?.[1] ?? PROBLEMS[error.code] ?? "unexpected text";
      throw fault(at, `not valid YAML: ${problem}`);
    }
    return document?.contents ?? null;
  };
  const linesOf = (node: unknown) => (isSeq<ParsedNode>(node) ? node.items.map(({ range }) => lineOf(range[0])) : []);

  const finish = (token: CST.Token) => {
    if (token.type !== "document" && token.type !== "error") return;
    const node = compose(token);
    const value = converter.ofDocument(node);
    if (node && value !== null) {
      if (isRecord(value) && Array.isArray(value.items)) value.items = takenOut.items.concat(value.items);
      const itemLines = takenOut.lines.concat(linesOf(isMap(node) && node.get("items")));
      documents.push({ value, line: lineOf(node.range[0]), itemLines });
    }
    [takenOut, treeStart, anchored] = [{ items: [], lines: [] }, parser.offset, false];
  };

  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) finish(token);
    if (parser.stack.length > LIMITS.depth + 2) throw fault(parser.offset, TOO_DEEP, "LimitExceeded");
    // An alias must be read after its anchor, which may stand outside the items.
    anchored ||= lexeme.startsWith("&");
    const list = anchored ? undefined : openItems(parser.stack);
    const ended = (list?.items.length ?? 0) - 2;
    if (list && ended > 0 && (ended >= BATCH || parser.offset - treeStart > LIMITS.yamlObjectChars / 16)) {
      // The parser may still move comments between the last two.
      const value = { ...list, items: list.items.splice(0, ended) };
      const node = compose({ type: "document", offset: list.offset, start: [], value });
      for (const item of converter.ofDocument(node) as unknown[]) takenOut.items.push(item);
      for (const line of linesOf(node)) takenOut.lines.push(line);
      treeStart = list.offset = node?.range[2] ?? list.offset;
    }
    if (parser.offset - treeStart > LIMITS.yamlObjectChars) {
      const problem = `this object is over the limit of ${mebibytes(LIMITS.yamlObjectChars)} of YAML`;
      throw fault(treeStart, problem, "LimitExceeded");
    }
  }
  for (const token of parser.end()) finish(token);
  return documents;
}

/** The document's own `items`, while the parser is inside them. */
function openItems(stack: CST.Token[]): CST.BlockSequence | undefined {
  const [root, list] = [stack[1], stack[2]];
  if (root?.type !== "block-map" || list?.type !== "block-seq") return undefined;
  const key = root.items.at(-1)?.key;
  return key?.type === "scalar" && key.source === "items" ? list : undefined;
}
