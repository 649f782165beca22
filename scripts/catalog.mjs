// Compiles the catalog's YAML files into one module, so that a command parses no YAML and a new file needs no import.
// Building, type-checking and testing each run this first. The module is not kept in git.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { parse } from "yaml";

const folder = new URL("../src/graph/catalog/", import.meta.url);
const output = new URL("compiled.ts", folder);

const profiles = readdirSync(folder)
  .filter((file) => file.endsWith(".yaml"))
  .sort()
  .flatMap((file) => {
    try {
      return parse(readFileSync(new URL(file, folder), "utf8"), { merge: true, maxAliasCount: -1 }).items;
    } catch (cause) {
      throw new Error(`src/graph/catalog/${file} is not valid YAML`, { cause });
    }
  })
  .map((item) => ({ apiVersion: "lastrites.dev/v1alpha1", kind: "DeletionProfile", ...item }));

// One string, because V8 skims a string at start-up and would parse an object literal.
const text = `// Written by scripts/catalog.mjs.\nexport const COMPILED: string = ${JSON.stringify(JSON.stringify(profiles))};\n`;
if (!existsSync(output) || readFileSync(output, "utf8") !== text) writeFileSync(output, text);
