import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from "yaml";
import { isRecord } from "../../model/object.ts";
import { LIMITS, mebibytes, TOO_DEEP } from "./document.ts";
import { plainKey, plainScalar } from "./scalars.ts";

const TAG = "tag:yaml.org,2002:";
const TAGGED: Record<string, (value: unknown) => boolean> = {
  [`${TAG}int`]: Number.isInteger,
  [`${TAG}float`]: (value) => typeof value === "number",
  [`${TAG}bool`]: (value) => typeof value === "boolean",
  [`${TAG}null`]: (value) => value === null,
};

/** Turns the YAML nodes of one file into the JSON that kubectl would send. */
export class YamlConverter {
  readonly #fault: (offset: number, problem: string, code?: string) => Error;
  /** An anchor whose node is still being read has no entry, so nothing can contain itself. */
  readonly #anchors = new Map<string, { value: unknown; size: number; height: number }>();
  /** Roughly the length, as JSON, of all that was read. */
  #size = 0;
  /** The part of that length that aliases repeated. */
  #repeated = 0;
  #deepest = 0;

  constructor(fault: (offset: number, problem: string, code?: string) => Error) {
    this.#fault = fault;
  }

  ofDocument(node: ParsedNode | null): unknown {
    this.#anchors.clear();
    return this.#read(node, 0);
  }

  #read(node: ParsedNode | null, depth: number): unknown {
    if (!node) return null;
    if (isAlias(node)) return this.#repeat(node.source, node.range[0], depth);
    const [size, deepest] = [this.#size, this.#deepest];
    this.#deepest = depth;
    if (depth > LIMITS.depth) throw this.#fault(node.range[0], TOO_DEEP, "LimitExceeded");
    if (node.anchor) this.#anchors.delete(node.anchor);
    this.#size += 4 + (isScalar(node) ? node.source.length : 0);
    let value: unknown;
    if (isMap(node)) value = this.#map(node, depth);
    else value = isSeq(node) ? node.items.map((item) => this.#read(item, depth + 1)) : this.#scalar(node);
    if (node.anchor) {
      this.#anchors.set(node.anchor, { value, size: this.#size - size, height: this.#deepest - depth });
    }
    this.#deepest = Math.max(deepest, this.#deepest);
    return value;
  }

  #repeat(name: string, offset: number, depth: number): unknown {
    const anchor = this.#anchors.get(name);
    if (!anchor)
      throw this.#fault(offset, "this alias names no anchor that ends before it; quote text that starts with *");
    this.#size += anchor.size;
    this.#repeated += anchor.size;
    this.#deepest = Math.max(this.#deepest, depth + anchor.height);
    if (this.#deepest > LIMITS.depth) throw this.#fault(offset, TOO_DEEP, "LimitExceeded");
    if (this.#repeated > LIMITS.aliasChars + 10 * offset) {
      throw this.#fault(offset, `aliases expand past the limit of ${mebibytes(LIMITS.aliasChars)}`, "LimitExceeded");
    }
    return structuredClone(anchor.value);
  }

  #scalar({ source, tag, type, range }: Scalar.Parsed): unknown {
    if (tag === `${TAG}binary`) return Buffer.from(source, "base64").toString();
    const fits = tag === undefined ? undefined : TAGGED[tag];
    if (!fits && (tag !== undefined || type !== "PLAIN")) return source;
    const value = plainScalar(source);
    if (fits?.(value) === false) throw this.#fault(range[0], "this value does not fit its tag");
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw this.#fault(range[0], "JSON has no infinite or undefined numbers; quote this value if it is text");
    }
    return value;
  }

  #map(node: YAMLMap.Parsed, depth: number): Record<string, unknown> {
    const entries: [string, unknown][] = [];
    let kinds = 0;
    for (const { key, value } of node.items) {
      const offset = (key ?? node).range[0];
      if (isScalar(key) && key.source === "<<" && (key.tag ? key.tag === `${TAG}merge` : key.type === "PLAIN")) {
        // As in kubectl, a merge also overrides the keys above it.
        for (const merged of [this.#read(value, depth)].flat().reverse()) {
          if (!isRecord(merged)) throw this.#fault(offset, "<< needs a mapping, or a list of mappings");
          for (const entry of Object.entries(merged)) entries.push(entry);
        }
        continue;
      }
      const name = this.#key(key, offset, depth);
      // Elsewhere the last of two keys wins. Here that would drop a whole object, which a sync would then delete.
      if (depth === 0 && name === "kind" && ++kinds > 1) {
        throw this.#fault(offset, 'a second "kind" in one document: is a --- missing between two objects?');
      }
      entries.push([name, this.#read(value, depth + 1)]);
    }
    // Unlike assignment, this keeps a key called __proto__ as data.
    return Object.fromEntries(entries);
  }

  #key(node: ParsedNode | null, offset: number, depth: number): string {
    if (isScalar(node) && node.type === "PLAIN" && !node.tag && !node.anchor) {
      this.#size += node.source.length;
      const name = plainKey(node.source);
      if (name !== undefined) return name;
    }
    const value = this.#read(node, depth + 1);
    if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") return String(value);
    if (value === null) throw this.#fault(offset, "a key is empty or null; quote it if it is text");
    throw this.#fault(offset, "a key is a list or a mapping; if this is a {{ template }}, render it first");
  }
}
