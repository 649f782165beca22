// Writes api.txt: each export of the package, and each declaration that one of them names.
//   --check   change nothing, and fail if the file is out of date
// Either way it fails if the declarations do not type-check for a strict user who has only @types/node.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;
const REPORT = "api.txt";
const out = fs.mkdtempSync(join(tmpdir(), "lastrites-api-"));
process.once("exit", () => fs.rmSync(out, { recursive: true, force: true }));

function tsc(cwd, ...args) {
  const program = resolve("node_modules/typescript/bin/tsc");
  if (spawnSync(process.execPath, [program, ...args], { cwd, stdio: "inherit" }).status !== 0) process.exit(1);
}

const { exports: entryPoints } = JSON.parse(fs.readFileSync("package.json", "utf8"));
const entries = Object.entries(entryPoints).map(([path, { types }]) => ["lastrites" + path.slice(1), join(out, types)]);
tsc(".", "--project", "tsconfig.build.json", "--emitDeclarationOnly", "--outDir", join(out, "dist"));
fs.writeFileSync(join(out, "package.json"), '{"type": "module"}');
const strict = ["--strict", "--exactOptionalPropertyTypes", "--noUncheckedIndexedAccess", "--skipLibCheck", "false"];
const node = [
  "--module",
  "nodenext",
  "--lib",
  "es2022",
  "--types",
  "node",
  "--typeRoots",
  resolve("node_modules/@types"),
];
tsc(out, "--noEmit", ...strict, ...node, ...entries.map(([, file]) => file));

const DECLARATION = /^(?:export )?(?:declare )?(?:abstract )?(?:class|interface|type|function|const) (\w+)/;
const LINK = /^(import|export) (?:type )?\{(.*)\} from "(.*)";$/;
const modules = new Map();
const locate = (file, path) => resolve(dirname(file), path).replace(/\.[jt]s$/, ".d.ts");

/** The compiler starts each statement, and nothing else but its closing bracket, in the first column. */
function read(file) {
  if (modules.has(file)) return modules.get(file);
  const module = { declared: new Map(), linked: new Map(), exported: new Set() };
  const text = fs.readFileSync(file, "utf8").replace(/^\s*(\/\*\*[^]*?\*\/|#private;)\n/gm, "");
  for (const statement of text.trim().split(/\n(?=\w)/)) {
    const [, name] = DECLARATION.exec(statement) ?? [];
    const [, keyword, names, path] = LINK.exec(statement) ?? [];
    if (name) {
      const overloads = module.declared.get(name) ?? [];
      module.declared.set(name, [...overloads, statement.replace(/^(export )?(declare )?/, "")]);
      if (statement.startsWith("export")) module.exported.add(name);
    } else if (path) {
      for (const item of names.split(",")) {
        const [original, local = original] = item
          .trim()
          .replace(/^type /, "")
          .split(" as ");
        if (path.startsWith(".")) module.linked.set(local, [locate(file, path), original]);
        const typeOnly = /^\s*type /.test(item) || statement.startsWith("export type");
        if (keyword === "export") module.exported.add(typeOnly ? `type ${local}` : local);
      }
    } else if (!/^export (type )?\{.*\};$/.test(statement)) throw new Error(`${file}: cannot report ${statement}`);
  }
  modules.set(file, module);
  return module;
}

const reached = new Map();
function reach(file, name) {
  const { declared, linked } = read(file);
  if (linked.has(name)) return reach(...linked.get(name));
  if (!declared.has(name) || reached.has(`${name} ${file}`)) return;
  const text = declared.get(name).join("\n");
  // Without paths, so that moving a file is no change.
  reached.set(`${name} ${file}`, text.replace(/import\("\.[^"]*"\)\./g, ""));
  for (const [, path, word] of text.matchAll(/import\("(\.[^"]*)"\)\.(\w+)/g)) reach(locate(file, path), word);
  for (const [word] of text.matchAll(/\b[A-Z]\w*|(?<=typeof |\[)\w+/g)) reach(file, word);
}

const lists = entries.map(([specifier, file]) => {
  const names = [...read(file).exported].toSorted((a, b) => (a < b ? -1 : 1));
  for (const name of names) reach(file, name.replace(/^type /, ""));
  return `// ${specifier}\n${names.join("\n")}`;
});
const nameOf = (text) => `${DECLARATION.exec(text)[1]} ${text}`;
const declarations = [...reached.values()].toSorted((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
const heading = "// The public API, written by `npm run api`. Each line is a promise to users.";
const report = `${[heading, ...lists, "// Declarations", ...declarations].join("\n\n")}\n`;

if (!check) fs.writeFileSync(REPORT, report);
else if (report !== fs.readFileSync(REPORT, "utf8")) {
  fs.writeFileSync(join(out, REPORT), report);
  spawnSync("git", ["--no-pager", "diff", "--no-index", REPORT, join(out, REPORT)], { stdio: "inherit" });
  console.error(`The public API has changed. If that is meant, run \`npm run api\` and commit ${REPORT}.`);
  process.exit(1);
}
