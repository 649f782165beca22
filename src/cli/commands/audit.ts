import { InvalidArgumentError, Option, type Command } from "commander";
import { suggestRules } from "../../analysis/audit/suggest.ts";
import { codeCalled, FINDING_CODES, type FindingCode, type Severity } from "../../graph/hazards/codes.ts";
import { unprotectedData } from "../../graph/hazards/unprotected-data.ts";
import { refOf } from "../../model/object.ts";
import { protectionsFor } from "../../model/protection/manifest.ts";
import { printManifests } from "../render/manifests.ts";
import { auditCluster } from "../../inspect/audit.ts";
import { didYouMean, nearest } from "../../model/nearest.ts";
import { afterEquals } from "../flags.ts";
import { addOutputFlag, addReportFlags, exitCodeOf, printReport, unreadOnce, viewOf, type Format } from "../output.ts";
import { withRightsChecked } from "../remedy-rights.ts";
import { programOf } from "../printed-commands.ts";
import { renderSuggestions, summariseSuggestions, summariseUnprotected } from "../render/audit.ts";
import { summaryText } from "../render/sections.ts";
import { summariseAudit } from "../summary/audit.ts";
import { contextFooter, contextOf } from "../context.ts";
import { addSourceFlags, openSource } from "../source.ts";

const FAILING = { warning: ["error", "warning"], error: ["error"], never: [] } satisfies Record<string, Severity[]>;

interface Flags {
  namespace?: string;
  allNamespaces?: boolean;
  ignore?: FindingCode[];
  failOn: keyof typeof FAILING;
  suggestRules?: boolean;
  suggestProtections?: boolean;
  output: Format;
}

export function define(command: Command): void {
  addReportFlags(command);
  command
    .option("-A, --all-namespaces", "audit the whole cluster even with -n (without -n this is the default)")
    .option("--ignore <codes>", "leave out findings with these codes, between commas; can be repeated", parseCodes)
    .addOption(
      new Option("--fail-on <severity>", "the least severity that gives exit code 2")
        .choices(Object.keys(FAILING))
        .default("warning"),
    )
    .option("--suggest-rules", "print the DeletionRules that would prevent findings, in place of the report")
    .addOption(
      new Option(
        "--suggest-protections",
        "print Protections for the data that has none, in place of the report",
      ).conflicts("suggestRules"),
    );
  addOutputFlag(addSourceFlags(command)).action(run);
}

function parseCodes(value: string, previous: FindingCode[] = []): FindingCode[] {
  const words = afterEquals(value)
    .split(/[\s,]+/)
    .filter(Boolean);
  const codes = words.map((word) => {
    const code = codeCalled(word);
    if (code) return code;
    const near = nearest(
      word.toLowerCase(),
      FINDING_CODES.map((one) => one.toLowerCase()),
    ).map((one) => codeCalled(one)!);
    throw new InvalidArgumentError(
      `There is no code ${word}${didYouMean(near) || `. Choose from ${FINDING_CODES.join(", ")}.`}`,
    );
  });
  return [...previous, ...codes];
}

async function run(_: unknown, command: Command): Promise<void> {
  const flags = command.optsWithGlobals<Flags>();
  const source = await openSource(command);
  try {
    const { graph, namespace, result } = await auditCluster(source, {
      namespace: flags.allNamespaces ? undefined : flags.namespace || undefined,
      ignore: flags.ignore,
    });
    const { findings, unread } = result.report;
    const printNotes = (summary: string) => {
      const notes = [summary, unreadOnce(command, unread, process.stderr), contextFooter(command, process.stderr)];
      process.stderr.write(`${notes.filter(Boolean).join("\n")}\n`);
    };
    if (flags.suggestProtections) {
      const exposed = unprotectedData(graph, namespace).map(refOf);
      printManifests(protectionsFor(exposed, { onDelete: "Refuse" }), flags.output);
      printNotes(summariseUnprotected(exposed));
    } else if (flags.suggestRules) {
      const suggestions = suggestRules(result.hazards);
      process.stdout.write(renderSuggestions(suggestions, flags.output));
      printNotes(summariseSuggestions(suggestions, findings));
    } else {
      const summary = () =>
        withRightsChecked(
          summariseAudit(graph, result, { namespace, context: contextOf(command), program: programOf(command) }),
          source.client,
          unread,
        );
      await printReport(command, {
        data: result.report,
        text: async () => summaryText(await summary(), viewOf(command)),
      });
    }
    const failing: Severity[] = FAILING[flags.failOn];
    process.exitCode = exitCodeOf(
      command,
      findings.some(({ severity }) => failing.includes(severity)),
      unread,
    );
  } finally {
    await source.close();
  }
}
