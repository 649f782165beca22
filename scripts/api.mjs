// Writes api.txt, the list of everything that users can depend on, and the generated pages of docs/reference. api/ reads
// each part from the code, and reference/ words the pages.
//   --check   change nothing, and fail if a file is out of date
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import "./catalog.mjs";
import { codes } from "./api/codes.mjs";
import { commands, exitCodes, wholeProgram } from "./api/commands.mjs";
import { customResourceFields } from "./api/custom-resources.mjs";
import { catalogPage } from "./reference/catalog.mjs";
import { CODE_TABLES, codesPage } from "./reference/codes.mjs";
import { flagsPage } from "./reference/flags.mjs";
import { resourcesPage } from "./reference/resources.mjs";
import { emitDeclarations, readLibrary } from "./api/library.mjs";
import { metrics, registeredMetrics } from "./api/metrics.mjs";
import { reportFields } from "./api/reports.mjs";
import { importByName, openProject } from "./api/sources.mjs";

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;
const temporary = fs.mkdtempSync(join(tmpdir(), "lastrites-api-"));
process.once("exit", () => fs.rmSync(temporary, { recursive: true, force: true }));

function fail(message) {
  console.error(message);
  process.exit(1);
}

const library = readLibrary(emitDeclarations(join(temporary, "declarations")));
if (library.unexported.length > 0) {
  const advice = "Export each from an entry point, write it inline, or mark the member that names it @internal.";
  fail(["Public signatures name types that users cannot import:", ...library.unexported, advice].join("\n"));
}

const names = [
  "createProgram",
  "EXIT",
  "createMetrics",
  "createMonitorMetrics",
  "customResourceDefinitions",
  "catalog",
  ...CODE_TABLES,
];
const values = await importByName(names, join(temporary, "values"));
const program = await wholeProgram(values.createProgram);
const commandLines = commands(program);
const ourMetrics = registeredMetrics(values);
const definitions = values.customResourceDefinitions();
const project = openProject();
const codeLines = codes(project);
const sections = {
  ...library.exports,
  Declarations: [library.declarations.join("\n\n")],
  "Commands, with their arguments and flags": commandLines,
  "Exit codes": exitCodes(values.EXIT),
  "Codes of causes, findings and errors": codeLines,
  "JSON fields of reports": reportFields(project, commandLines),
  "Metrics, besides the process_ and nodejs_ metrics of prom-client": metrics(ourMetrics),
  "Fields of custom resources": customResourceFields(definitions),
};
const profileSource = project.sourceFile(resolve("src/model/profile/spec.ts"));
project.close();

const parts = Object.entries(sections).map(([title, lines]) => {
  if (lines.length === 0) fail(`Found nothing to list under "${title}". Has the code that scripts/api reads changed?`);
  return [`// ${title}`, ...lines].join("\n");
});
const heading = "// The public surface, written by `npm run api`. Each line is a promise to users.";
const errorCodes = codeLines.flatMap((line) => /^error (\w+)/.exec(line)?.[1] ?? []);
const files = {
  "api.txt": `${[heading, ...parts].join("\n\n")}\n`,
  "docs/reference/flags.md": flagsPage(program),
  "docs/reference/codes.md": codesPage(values, errorCodes, ourMetrics),
  "docs/reference/resources.md": resourcesPage(definitions, profileSource),
  "docs/reference/catalog.md": catalogPage(values.catalog()),
};

const stale = Object.keys(files).filter(
  (file) => !fs.existsSync(file) || fs.readFileSync(file, "utf8") !== files[file],
);
for (const file of stale) {
  const fresh = check ? join(temporary, "fresh") : file;
  fs.writeFileSync(fresh, files[file]);
  if (check) spawnSync("git", ["--no-pager", "diff", "--no-index", file, fresh], { stdio: "inherit" });
}
if (check && stale.length > 0) {
  fail(`The public surface has changed. If that is meant, run \`npm run api\` and commit ${stale.join(", ")}.`);
}
