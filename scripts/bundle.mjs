import { build } from "esbuild";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import "./catalog.mjs";

const OPTIONS = {
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  format: "cjs",
  logLevel: "warning",
  metafile: true,
};

/** These packages are two thirds of the bundle, and `why` needs none of them. An import of a file inside one is not matched. */
const HEAVY = /^(undici|zod|pino|prom-client|@dagrejs\/dagre)$/;

/** Bundles the command line, operator included, into one file that needs nothing but Node. Gives its inputs. */
export async function bundle(outfile, plugins = []) {
  const inputs = [];
  const { metafile } = await build({
    ...OPTIONS,
    entryPoints: [fileURLToPath(new URL("../src/cli/main.ts", import.meta.url))],
    outfile,
    loader: { ".yaml": "text" },
    banner: { js: "#!/usr/bin/env node" },
    plugins: [...plugins, compiledOnUse(inputs), examples(inputs)],
  });
  return [...Object.keys(metafile.inputs), ...inputs];
}

/** Keeps each heavy package as a string until a command imports it: at start-up V8 parses all code, but only scans a string. */
function compiledOnUse(inputs) {
  const resolveDir = fileURLToPath(new URL("..", import.meta.url));
  return {
    name: "compiled-on-use",
    setup(plugin) {
      plugin.onResolve({ filter: HEAVY }, ({ path }) => ({ path, namespace: "heavy" }));
      plugin.onLoad({ filter: HEAVY, namespace: "heavy" }, async ({ path }) => {
        const stdin = { contents: `module.exports = require("${path}")`, resolveDir };
        const { outputFiles, metafile } = await build({ ...OPTIONS, stdin, write: false });
        inputs.push(...Object.keys(metafile.inputs));
        const compile = `require("node:vm").compileFunction(${JSON.stringify(outputFiles[0].text)}, ["module", "require"])`;
        return { contents: `${compile}(module, require)` };
      });
    },
  };
}

/** Resolves `example:NAME` to that example's main.ts, wrapped in a function `main` and using the bundled library. */
function examples(inputs) {
  const path = (relative) => fileURLToPath(new URL(`../${relative}`, import.meta.url));
  return {
    name: "examples",
    setup(plugin) {
      plugin.onResolve({ filter: /^example:/ }, (found) => ({ path: found.path.split(":")[1], namespace: "example" }));
      plugin.onResolve({ filter: /^lastrites$/ }, () => ({ path: path("src/index.ts") }));
      plugin.onLoad({ filter: /./, namespace: "example" }, ({ path: name }) => {
        const file = `examples/${name}/main.ts`;
        inputs.push(file);
        const [, imports, body] = /^((?:import [^;]*;\s*)*)([^]*)$/.exec(readFileSync(path(file), "utf8"));
        return { contents: `${imports}export async function main() {\n${body}}`, loader: "ts", resolveDir: path("") };
      });
    },
  };
}
