/** Unquoted YAML as kubectl reads it: version 1.1, less timestamps and base 60, with Go's number syntax. */

type Scalar = string | number | boolean | null;

const spellings = (value: Scalar, words: string) => words.split(" ").map((word) => [word, value] as const);

const WORDS = new Map<string, Scalar>([
  ...spellings(true, "y Y yes Yes YES on On ON true True TRUE"),
  ...spellings(false, "n N no No NO off Off OFF false False FALSE"),
  ...spellings(null, " ~ null Null NULL"),
  ...spellings(NaN, ".nan .NaN .NAN"),
  ...spellings(Infinity, ".inf .Inf .INF +.inf +.Inf +.INF"),
  ...spellings(-Infinity, "-.inf -.Inf -.INF"),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|[1-9]\d*|0)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

export function plainScalar(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  const whole = integer(text);
  return whole === undefined ? (float(text) ?? text) : Number(whole);
}

/** JSON has only strings for keys, so `on:` becomes "true" and `0x10:` "16". Undefined for a null. */
export function plainKey(text: string): string | undefined {
  const value = plainScalar(text);
  if (typeof value !== "number") return value === null ? undefined : String(value);
  return integer(text)?.toString() ?? floatKey(value);
}

function integer(text: string): bigint | undefined {
  if (!/^[-+\d]/.test(text)) return undefined;
  // kubectl also takes a binary number's sign after its prefix.
  const [, sign, digits] = INTEGER.exec(text.replaceAll("_", "").replace(/^0b([-+])/, "$10b")) ?? [];
  if (digits === undefined || digits.length > 100) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, "0o"));
  const largest = sign === "-" ? 2n ** 63n : 2n ** (sign ? 63n : 64n) - 1n;
  if (size > largest) return undefined;
  return sign === "-" ? -size : size;
}

function float(text: string): number | undefined {
  if (!/^[-+.\d]/.test(text)) return undefined;
  // After a leading dot an underscore counts only between digits; elsewhere any is dropped.
  const bare = text.replace(text.startsWith(".") ? /(?<=\d)_(?=\d)/g : /_/g, "");
  return FLOAT.test(bare) && Number.isFinite(Number(bare)) ? Number(bare) : undefined;
}

/** Go's shortest `%g` of a 32-bit float. */
function floatKey(value: number): string {
  const single = Math.fround(value);
  if (Number.isNaN(single)) return ".nan";
  if (!Number.isFinite(single)) return single < 0 ? "-.inf" : ".inf";
  if (single === 0) return Object.is(single, -0) ? "-0" : "0";
  let digits = 1;
  while (Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  const shortest = Number(single.toPrecision(digits));
  const plain = Math.abs(shortest) >= 1e-4 && Math.abs(shortest) < 1e6;
  return plain ? String(shortest) : shortest.toExponential().replace(/(?<=e[-+])\d$/, "0$&");
}
