import { mkdtemp, readdir, readFile, rm, utimes, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ArchiveFolder, isSameCluster, readArchive } from "./index.ts";

const FIXTURE = join(import.meta.dirname, "version-1.fixture");
const text = await readFile(FIXTURE, "utf8");
let home: string;

beforeEach(async () => void vi.stubEnv("XDG_STATE_HOME", (home = await mkdtemp(join(tmpdir(), "archives-")))));
afterEach(() => rm(home, { recursive: true }));

async function read(content: string) {
  await writeFile(join(home, "archive"), content);
  return readArchive(join(home, "archive"));
}

test("version 1 opens whole, and is what this release writes", async () => {
  const archive = await readArchive(FIXTURE);
  expect(archive.entries.map(({ object }) => object.metadata.name)).toEqual([
    "archived",
    "settings",
    "database",
    "without-values",
    "elsewhere",
  ]);
  expect(await readFile(await new ArchiveFolder().save(archive), "utf8")).toBe(text);
});

test("a byte order mark, CRLF and blank lines change nothing", async () => {
  expect(await read(`\uFEFF${text.replaceAll("\n", "\r\n\r\n")}`)).toEqual(await readArchive(FIXTURE));
});

test.for([
  ["", "it is empty"],
  ["kind: Secret\n", "does not name the format"],
  [text.replace('"version":1', '"version":2'), "use the newer release"],
  [text.split("\n").slice(0, 3).join("\n"), "should hold 5 objects and holds 2"],
  [text.slice(0, text.indexOf("ZXhhbXBsZQ==") + 12), "line 4 is not JSON"],
  [text.replace('"name":"database",', ""), "line 4 has no valid object.metadata.name"],
])("a damaged archive is refused, and no value is quoted (%#)", async ([content, problem]) => {
  const error = await read(content!).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "InvalidArchive", message: expect.stringContaining(problem!) });
  expect(error.message).not.toContain("ZXhh");
});

test("old archives expire, unless an undo of them is unfinished, and other files stay", async () => {
  const folder = new ArchiveFolder();
  const archive = await readArchive(FIXTURE);
  const [old, unfinished, recent] = [
    await folder.save(archive),
    await folder.save(archive),
    await folder.save(archive),
  ];
  const other = join(folder.path, "notes.jsonl");
  await writeFile(other, "");
  await folder.setUnfinished(unfinished, true);
  const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000);
  for (const path of [old, unfinished, other]) await utimes(path, daysAgo(31), daysAgo(31));
  await utimes(recent, daysAgo(29), daysAgo(29));
  const newest = await folder.save(archive);
  const left = [unfinished, `${unfinished}.unfinished`, recent, other, newest].map((path) => basename(path));
  expect((await readdir(folder.path)).toSorted()).toEqual(left.toSorted());
});

test.for([
  [{ server: "a", uid: "1" }, { server: "b", uid: "1" }, true],
  [{ server: "a", uid: "1" }, { server: "a", uid: "2" }, false],
  [{ server: "a", uid: "1", authority: "x" }, { server: "a", authority: "x" }, true],
  [{ server: "a", authority: "x" }, { server: "a", authority: "y" }, false],
] as const)("%o and %o are one cluster: %s", ([a, b, isSame]) => expect(isSameCluster(a, b)).toBe(isSame));
