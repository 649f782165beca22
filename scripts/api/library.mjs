// The library's part of the surface: each entry point's exports, and the declarations that they name.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";

function tsc(cwd, ...args) {
  const program = resolve("node_modules/typescript/bin/tsc");
  if (spawnSync(process.execPath, [program, ...args], { cwd, stdio: "inherit" }).status !== 0) process.exit(1);
}

/**
 * Writes the package's declarations into `folder`, and gives each entry point's file by its import specifier.
 * Exits unless they type-check for a strict user who has only @types/node.
 */
export function emitDeclarations(folder) {
  const { exports } = JSON.parse(fs.readFileSync("package.json", "utf8"));
  const entryPoints = Object.entries(exports).map(([path, { types }]) => [
    `lastrites${path.slice(1)}`,
    join(folder, types),
  ]);
  tsc(".", "--project", "tsconfig.build.json", "--emitDeclarationOnly", "--noCheck", "--outDir", join(folder, "dist"));
  fs.writeFileSync(join(folder, "package.json"), '{"type": "module"}');
  const strict = "--strict --exactOptionalPropertyTypes --noUncheckedIndexedAccess --skipLibCheck false";
  const flags = `--noEmit ${strict} --skipDefaultLibCheck --module nodenext --lib es2022 --types node`.split(" ");
  tsc(folder, ...flags, "--typeRoots", resolve("node_modules/@types"), ...entryPoints.map(([, file]) => file));
  return entryPoints;
}

const DECLARATION = /^(?:export )?(?:declare )?(?:abstract )?(class|interface|type|function|const) (\w+)/;
const IMPORT_OR_EXPORT = /^(import|export) (type )?\{(.*)\} from "(.*)";$/;
const locate = (file, path) => resolve(dirname(file), path).replace(/\.[jt]s$/, ".d.ts");
const modules = new Map();

/** The compiler starts each statement in the first column, and puts nothing else there but closing brackets. */
function readModule(file) {
  if (modules.has(file)) return modules.get(file);
  const module = { declared: new Map(), imported: new Map(), exported: new Set() };
  const text = fs.readFileSync(file, "utf8").replace(/^\s*(\/\*\*[^]*?\*\/|#private;)\n/gm, "");
  for (const statement of text.trim().split(/\n(?=\w)/)) {
    const [, keyword, name] = DECLARATION.exec(statement) ?? [];
    const [, direction, typesOnly, items, path] = IMPORT_OR_EXPORT.exec(statement) ?? [];
    if (name) {
      const earlierOverloads = module.declared.get(name)?.text.concat("\n") ?? "";
      const text = earlierOverloads + statement.replace(/^(export )?(declare )?/, "");
      module.declared.set(name, { file, keyword, name, text });
      if (statement.startsWith("export")) module.exported.add(name);
    } else if (path) {
      for (const [, typeOnly, original, local = original] of items.matchAll(/(type )?(\w+)(?: as (\w+))?/g)) {
        if (path.startsWith(".")) module.imported.set(local, [locate(file, path), original]);
        if (direction === "export") module.exported.add(typesOnly || typeOnly ? `type ${local}` : local);
      }
    } else if (!/^export (type )?\{.*\};$/.test(statement)) throw new Error(`${file}: cannot report ${statement}`);
  }
  modules.set(file, module);
  return module;
}

/** The declaration that `name` means in `file`, if it is one of ours. */
function declarationOf(file, name) {
  const { declared, imported } = readModule(file);
  return imported.has(name) ? declarationOf(...imported.get(name)) : declared.get(name);
}

function namedBy({ file, text }) {
  const inline = [...text.matchAll(/import\("(\.[^"]*)"\)\.(\w+)/g)];
  const words = text.replace(/"[^"]*"/g, "").match(/\b[A-Z]\w*\b(?!\??:)|(?<=typeof |\[)\w+/g) ?? [];
  return [
    ...inline.map(([, path, name]) => declarationOf(locate(file, path), name)),
    ...words.map((name) => declarationOf(file, name)),
  ].filter(Boolean);
}

export function readLibrary(entryPoints) {
  const exports = {};
  const reached = new Set();
  for (const [specifier, file] of entryPoints) {
    exports[specifier] = [...readModule(file).exported].toSorted((a, b) => (a < b ? -1 : 1));
    for (const name of exports[specifier]) reached.add(declarationOf(file, name.replace(/^type /, "")));
  }

  const unexported = [];
  // The loop also visits what it adds to the set.
  for (const declaration of reached) {
    for (const named of namedBy(declaration)) {
      if (reached.has(named)) continue;
      reached.add(named);
      if (named.keyword === "const" || named.keyword === "function") continue;
      const source = named.file.replace(/.*\/dist\/(.*)\.d\.ts$/, "src/$1.ts");
      unexported.push(`  ${named.name} in ${source}, named by ${declaration.name}`);
    }
  }

  const declarations = [...reached]
    .toSorted((a, b) => (`${a.name} ${a.text}` < `${b.name} ${b.text}` ? -1 : 1))
    // Without paths, so that moving a file is no change.
    .map(({ text }) => text.replace(/import\("\.[^"]*"\)\./g, ""));
  return { exports, declarations, unexported };
}
