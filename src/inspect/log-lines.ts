// Picks from a controller's log and arguments the little that `why` may show.
import { scrub } from "../kube/snapshot/shape.ts";
import { deletedAt } from "../graph/timing.ts";
import { ABOUT_FAILURE, ABOUT_OBSTACLE, ABOUT_WAITING } from "../model/conventions.ts";
import { append } from "../model/graph.ts";
import { isRecord, type KubeObject } from "../model/object.ts";

const MAX_LINES = 2;
/** A longer line is a dump of objects or requests, and not a message. */
const MAX_LINE_LENGTH = 8000;
const WORD = /[A-Za-z\d](?:[\w.-]*[A-Za-z\d])?/g;

/**
 * For each object, by uid, the latest lines since its deletion that name it. Each line of `logs` starts with the time
 * that the kubelet adds. Lines that report a failure or a wait are preferred to the others.
 */
export function linesNaming(logs: readonly string[], objects: readonly KubeObject[]): Map<string, string[]> {
  const byWord = new Map<string, KubeObject[]>();
  for (const object of objects)
    for (const word of [object.metadata.name, object.metadata.uid]) append(byWord, word, object);
  const found = new Map<KubeObject, { time: number; line: string }[]>();
  // What follows the last line break was cut off at the size limit, perhaps in the middle of a credential.
  for (const stamped of logs.flatMap((log) => log.split("\n").slice(0, -1))) {
    if (stamped.length > MAX_LINE_LENGTH) continue;
    const space = stamped.indexOf(" ");
    const [time, line] = [Date.parse(stamped.slice(0, space)), stamped.slice(space + 1)];
    const words = new Set(line.match(WORD));
    for (const object of new Set([...words].flatMap((word) => byWord.get(word) ?? []))) {
      if (time >= deletedAt(object) && isAbout(object, line, words)) append(found, object, { time, line });
    }
  }
  return new Map(
    [...found].map(([object, lines]) => {
      const latest = lines
        .reverse()
        .sort((a, b) => b.time - a.time)
        .map(({ line }) => messageOfLine(line));
      const telling = latest.filter((line) =>
        [ABOUT_FAILURE, ABOUT_OBSTACLE, ABOUT_WAITING].some((words) => words.test(line)),
      );
      return [object.metadata.uid, [...new Set(telling.length > 0 ? telling : latest)].slice(0, MAX_LINES).map(mask)];
    }),
  );
}

/** A name alone is not enough, since objects of other kinds and namespaces have the same name. */
function isAbout(
  { kind, metadata: { uid, namespace } }: KubeObject,
  line: string,
  words: ReadonlySet<string>,
): boolean {
  if (words.has(uid)) return true;
  const reconciled = /controllerKind"?[=:] ?"?(\w+)/.exec(line)?.[1];
  if (reconciled && reconciled !== kind) return false;
  return namespace ? words.has(namespace) : line.toLowerCase().includes(kind.toLowerCase());
}

/** Of a line in JSON, only the message and the error: the other fields can hold whole objects. */
function messageOfLine(line: string): string {
  let entry: unknown;
  try {
    entry = JSON.parse(line);
  } catch {
    // klog's header and a leading time make lines differ that say the same.
    return line
      .replace(/^([IWEF]\d{4} [\d:.]+ +\d+ \S+\] |\d{4}-\d\d-\d\dT\S+\s+)/, "")
      .replace(/\s+/g, " ")
      .trim();
  }
  const parts = isRecord(entry) ? [entry.msg ?? entry.message, entry.error ?? entry.err] : [];
  return parts.filter((part) => typeof part === "string").join(": ") || "a line with no message";
}

/** Logs are written with less care than a status, so more is masked here than in a snapshot. */
const CREDENTIALS: [RegExp, string][] = [
  [
    /((?:password|passwd|passphrase|token|authorization|cookie|(?:api|access|private|secret)[-_ ]?key|client[-_]?secret)\w*\\?["']?\s*[:=]\s*)(?!\[redacted)(?:(?:Bearer|Basic) )?(?:\\?"[^"]*"|'[^']*'|\S+)/gi,
    "$1[redacted]",
  ],
  [/(--[\w-]*(?:password|token|secret|key) )\S+/gi, "$1[redacted]"],
  [/\b((?:string)?data\\?"?\s*[:=]\s*)(?:map\[|\{).*/gi, "$1[redacted]"],
  [/\b(?:(?:AKIA|ASIA)[A-Z\d]{16}|(?:gh[pousr]_|glpat-|xox[a-z]-|sk[-_]|hvs\.)[\w-]{16,})/g, "[redacted]"],
  [/(?<![\w+/])(?=[\w+/]*\d)(?=[\w+/]*[A-Za-z])(?:[\w+]{32,}|(?=[\w+/]*[A-Z])[\w+/]{40,})=*/g, "[redacted]"],
];

function mask(line: string): string {
  return CREDENTIALS.reduce((clean, [pattern, replacement]) => clean.replace(pattern, replacement), scrub(line));
}

const WATCH_FLAG =
  /^--?(?:(?:watch(?:ed)?|target|application|include|exclude|ignore|allow|deny)[-_.]?)?(?:(?:all[-_]?)?namespaces?(?:[-_]?selector)?|(?:(?:label|field|object|resource|cr)[-_]?)?selector|(?<=watch.)filter)$/i;
/** What a list of namespaces, a selector or a reference to a variable is made of. */
const WATCH_VALUE = /^[\w./,=!()$* -]{0,200}$/;

/** The flags that name the namespaces or the selector that a controller watches, each as `--flag=value`. */
export function watchFlags(args: readonly string[]): string[] {
  return args.flatMap((arg, index) => {
    const [flag = "", ...rest] = arg.split("=");
    if (!WATCH_FLAG.test(flag)) return [];
    const next = args[index + 1];
    // A flag such as --all-namespaces takes no value, so the argument after it is something else.
    const takesNext = next !== undefined && !next.startsWith("-") && !/all[-_]?name/i.test(flag);
    const value = rest.length > 0 ? rest.join("=") : takesNext ? next : undefined;
    if (value === undefined) return flag;
    return WATCH_VALUE.test(value) ? scrub(`${flag}=${value}`) : [];
  });
}
