// Two ways to read src/: by running it, and through the compiler. Neither depends on where a file is.
import { build } from "esbuild";
import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { API } from "typescript/sync";

/** The text of each source file, by its absolute path. */
const SOURCES = new Map(
  fs
    .readdirSync("src", { recursive: true })
    .filter((path) => /(?<!\.test|\.test-d|\.d)\.ts$/.test(path))
    .map((path) => [resolve("src", path), fs.readFileSync(join("src", path), "utf8")]),
);

const pathsMatching = (pattern) => [...SOURCES.keys()].filter((path) => pattern.test(SOURCES.get(path)));

/** Imports each of these functions and constants from the one file that exports it. `folder` is for temporary files. */
export async function importByName(names, folder) {
  const lines = names.map((name) => {
    const paths = pathsMatching(new RegExp(`^export (async function|function|const) ${name}\\b`, "m"));
    if (paths.length !== 1)
      throw new Error(`scripts/api.mjs needs one file to export ${name}, and ${paths.length} do.`);
    return `export { ${name} } from ${JSON.stringify(paths[0])};`;
  });
  const outfile = join(folder, "values.mjs");
  await build({
    stdin: { contents: lines.join("\n"), resolveDir: "." },
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    packages: "external",
    loader: { ".yaml": "text" },
  });
  fs.symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  return import(pathToFileURL(outfile).href);
}

export function openProject() {
  const api = new API({ cwd: process.cwd() });
  const [{ program, checker }] = api.createSnapshot({ openProjects: [resolve("tsconfig.json")] }).getProjects();
  return {
    checker,
    paths: [...SOURCES.keys()],
    sourceFile: (path) => program.getSourceFile(path),
    /** Every syntax node of the files whose text matches `pattern`. */
    nodesOfFilesMatching(pattern) {
      const nodes = [];
      const visit = (node) => void (nodes.push(node), node.forEachChild(visit));
      for (const path of pathsMatching(pattern)) visit(program.getSourceFile(path));
      return nodes;
    },
    close: () => api.close(),
  };
}

export const sortedSet = (lines) => [...new Set(lines)].toSorted((a, b) => (a < b ? -1 : 1));
