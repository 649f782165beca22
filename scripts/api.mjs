// Writes api.txt, the list of everything that users can depend on. Each part is derived from the code, in api/.
//   --check   change nothing, and fail if the file is out of date
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import "./catalog.mjs";
import { codes } from "./api/codes.mjs";
import { commands, exitCodes } from "./api/commands.mjs";
import { customResourceFields } from "./api/custom-resources.mjs";
import { emitDeclarations, readLibrary } from "./api/library.mjs";
import { metrics } from "./api/metrics.mjs";
import { reportFields } from "./api/reports.mjs";
import { importByName, openProject } from "./api/sources.mjs";

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;
const REPORT = "api.txt";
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

const names = ["createProgram", "EXIT", "createMetrics", "customResourceDefinitions"];
const values = await importByName(names, join(temporary, "values"));
const commandLines = await commands(values.createProgram);
const project = openProject();
const sections = {
  ...library.exports,
  Declarations: [library.declarations.join("\n\n")],
  "Commands, with their arguments and flags": commandLines,
  "Exit codes": exitCodes(values.EXIT),
  "Codes of causes, findings and errors": codes(project),
  "JSON fields of reports": reportFields(project, commandLines),
  "Metrics, besides the process_ and nodejs_ metrics of prom-client": metrics(values.createMetrics),
  "Fields of custom resources": customResourceFields(values.customResourceDefinitions()),
};
project.close();

const parts = Object.entries(sections).map(([title, lines]) => {
  if (lines.length === 0) fail(`Found nothing to list under "${title}". Has the code that scripts/api reads changed?`);
  return [`// ${title}`, ...lines].join("\n");
});
const heading = "// The public surface, written by `npm run api`. Each line is a promise to users.";
const report = `${[heading, ...parts].join("\n\n")}\n`;

if (!check) fs.writeFileSync(REPORT, report);
else if (report !== fs.readFileSync(REPORT, "utf8")) {
  fs.writeFileSync(join(temporary, REPORT), report);
  spawnSync("git", ["--no-pager", "diff", "--no-index", REPORT, join(temporary, REPORT)], { stdio: "inherit" });
  fail(`The public surface has changed. If that is meant, run \`npm run api\` and commit ${REPORT}.`);
}
