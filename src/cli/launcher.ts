// The first code that runs in dist/lastrites.cjs. scripts/bundle.mjs appends a call of `launch`, with the rest of the
// command line as text. Compiling that text is a third of a short command's time, so V8's compiled code is cached.
import * as fs from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";

interface Program {
  /** A hash of the program's text. V8 itself checks only the text's length. */
  build: string;
  /** Each command has its own cache file, so that it does not load the code of the others. */
  commands: string[];
}

/** A cache holds only the functions that have run, so this share of runs saves it again, with those that they added. */
const SHARE_OF_RUNS_THAT_SAVE = 0.1;
const WRITABLE_BY_OTHERS = 0o022;
const STICKY = 0o1000;

/**
 * Runs the program. A cache that cannot be read, trusted or written costs time, and is never an error.
 * The body of `holder` is the program's text with `//` before each line, since V8 skips a comment faster than it reads a
 * string. The text is a function expression that takes `require`, `__filename` and `__dirname`.
 */
export function launch(
  { build, commands }: Program,
  require: NodeJS.Require,
  filename: string,
  holder: () => void,
): void {
  const source = String(holder).slice("() => {\n//".length, -"}".length).replaceAll("\n//", "\n");
  const name = process.argv.slice(2).find((word) => commands.includes(word)) ?? "help";
  const folder = orUndefined(cacheFolder);
  const headerOf = (code: Buffer) => `${build} ${process.version} ${process.arch} ${crc32(code)}\n`;

  const file = folder ? orUndefined(() => readPrivate(folder, name)) : undefined;
  const code = file?.subarray(file.indexOf("\n") + 1);
  const isIntact = file && code && file.toString("latin1", 0, code.byteOffset - file.byteOffset) === headerOf(code);
  const script = new Script(source, { filename: "lastrites", cachedData: isIntact ? code : undefined });

  if (folder && (!isIntact || script.cachedDataRejected || Math.random() < SHARE_OF_RUNS_THAT_SAVE)) {
    const contents = () => {
      const compiled = script.createCachedData();
      return Buffer.concat([Buffer.from(headerOf(compiled)), compiled]);
    };
    process.once("exit", () => orUndefined(() => writePrivate(folder, name, contents)));
  }
  script.runInThisContext()(require, filename, dirname(filename));
}

/** Undefined if the cache is turned off, and on Windows, where a file's mode does not say who can write it. */
function cacheFolder(): string | undefined {
  const { LASTRITES_CODE_CACHE: named, XDG_CACHE_HOME: xdg = "" } = process.env;
  const folder = named || join(isAbsolute(xdg) ? xdg : join(homedir(), ".cache"), "lastrites", "code");
  return process.geteuid && isAbsolute(folder) ? folder : undefined;
}

/** The cache is code that runs with the user's credentials, so no other user may be able to change or replace it. */
function readPrivate(folder: string, name: string): Buffer {
  const path = join(privateFolder(folder), name);
  const stats = fs.lstatSync(path);
  if (!stats.isFile() || !isPrivate(stats)) throw new Error(`another user can write ${path}`);
  return fs.readFileSync(path);
}

/** Renames the file into place, so that commands which run at the same time never read half of one. */
function writePrivate(folder: string, name: string, contents: () => Buffer): void {
  const path = join(makePrivateFolder(folder), name);
  const draft = `${path}.${process.pid}`;
  const descriptor = fs.openSync(draft, "wx", 0o600);
  try {
    fs.writeFileSync(descriptor, contents());
    fs.renameSync(draft, path);
  } finally {
    fs.closeSync(descriptor);
    fs.rmSync(draft, { force: true });
  }
}

/** Makes folders only inside the user's own, so that `sudo` leaves none of root's in another user's home. */
function makePrivateFolder(folder: string): string {
  if (!fs.existsSync(folder)) {
    fs.mkdirSync(join(makePrivateFolder(dirname(folder)), basename(folder)), { mode: 0o700, recursive: true });
  }
  return privateFolder(folder);
}

/** The real path of a folder that only this user can write, and that only this user and root can move. */
function privateFolder(folder: string): string {
  const real = fs.realpathSync.native(folder);
  let isSafe = isPrivate(fs.statSync(real));
  for (let path = real; isSafe && path !== dirname(path); path = dirname(path)) {
    const { uid, mode } = fs.statSync(dirname(path));
    // In a sticky folder, such as /tmp, other users can add entries but cannot move ours.
    isSafe = [0, process.geteuid?.()].includes(uid) && (!(mode & WRITABLE_BY_OTHERS) || Boolean(mode & STICKY));
  }
  if (!isSafe) throw new Error(`another user can write ${real}, or a folder above it`);
  return real;
}

function isPrivate({ uid, mode }: fs.Stats): boolean {
  return uid === process.geteuid?.() && !(mode & WRITABLE_BY_OTHERS);
}

function orUndefined<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
