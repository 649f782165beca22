import { build } from "esbuild";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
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
  write: false,
};

const path = (relative) => fileURLToPath(new URL(`../${relative}`, import.meta.url));

/**
 * Bundles the command line, operator included, into one file that needs nothing but Node. Gives its inputs.
 * The file is src/cli/launcher.ts, and then the program's text, which the launcher compiles with V8's code cache.
 */
export async function bundle(outfile, plugins = []) {
  const inputs = [];
  const [program, launcher] = await Promise.all([
    build({
      ...OPTIONS,
      entryPoints: [path("src/cli/main.ts")],
      loader: { ".yaml": "text" },
      // Code from a cache cannot call import(), so esbuild turns each call into require().
      supported: { "dynamic-import": false },
      plugins: [...plugins, lateHttp2, examples(inputs)],
    }),
    build({ ...OPTIONS, entryPoints: [path("src/cli/launcher.ts")], minify: false }),
  ]);
  const source = `(function (require, __filename, __dirname) {${ascii(program.outputFiles[0].text)}})`;
  const commands = readdirSync(path("src/cli/commands")).flatMap((file) => /^([a-z-]+)\.ts$/.exec(file)?.[1] ?? []);
  const about = JSON.stringify({ build: createHash("sha256").update(source).digest("hex"), commands });
  const holder = `() => {\n//${source.replaceAll("\n", "\n//")}\n}`;
  const text = `#!/usr/bin/env node\n${launcher.outputFiles[0].text}launch(${about}, require, __filename, ${holder});\n`;
  mkdirSync(dirname(outfile), { recursive: true });
  writeFileSync(outfile, text, { mode: 0o755 });
  return [...Object.keys(program.metafile.inputs), ...inputs];
}

/** esbuild leaves other characters in regular expressions and comments, and one of them doubles the file's size in memory. */
function ascii(code) {
  return code.replace(/[\x80-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** undici's client loads Node's HTTP/2 at once, which takes 6 ms. This makes it wait until a connection uses HTTP/2. */
const lateHttp2 = {
  name: "late-http2",
  setup(plugin) {
    plugin.onLoad({ filter: /undici.lib.dispatcher.client\.js$/ }, ({ path: file }) => ({
      contents: readFileSync(file, "utf8").replace("require('./client-h2.js')", "(...all) => $&(...all)"),
    }));
  },
};

/** Resolves `example:NAME` to that example's main.ts, wrapped in a function `main` and using the bundled library. */
function examples(inputs) {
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
