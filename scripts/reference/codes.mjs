// The page of codes, from the tables in src/reference and the metrics' help texts.
import { code, codeList, item, page, sentence } from "./markdown.mjs";

export const CODE_TABLES = [
  "CAUSE_CODES",
  "SEVERITIES",
  ...["EXIT", "CAUSE", "FORECAST", "FINDING", "REPAIR", "OUTCOME", "ERROR"].map((name) => `${name}_MEANINGS`),
];

const items = (table) => Object.entries(table).map(([name, meaning]) => item(code(name), meaning));

function cause(name, [meaning, culprit, related]) {
  const objects = [culprit && `culprit: ${culprit}`, related && `related: ${related}`].filter(Boolean).join("; ");
  return item(code(name), meaning, objects && sentence(objects));
}

const isOurs = ({ name }) => name.startsWith("lastrites_");

const seriesOf = ({ name, labelNames }) => name + (labelNames.length > 0 ? `{${labelNames.join(",")}}` : "");

function repair([name, [meaning, force]]) {
  return item(code(name), meaning, force && `Needs \`--force\`${force === true ? "" : ` ${force}`}.`);
}

/** Throws unless the table has exactly the codes that the source uses. */
function errors(table, used) {
  const described = Object.values(table).flatMap((rows) => rows.flatMap(([, ...codes]) => codes));
  const faults = [
    ...used.filter((name) => !described.includes(name)).map((name) => `add ${name}`),
    ...described.filter((name) => !used.includes(name)).map((name) => `remove ${name}, which is not used`),
  ];
  if (faults.length > 0) throw new Error(`In src/reference/errors.ts, ${faults.join("; ")}.`);
  return Object.entries(table).flatMap(([title, rows]) => [
    `### ${title}`,
    rows.map(([meaning, ...codes]) => item(codeList(codes), meaning)),
  ]);
}

export function codesPage(values, errorCodes, metrics) {
  const { EXIT, EXIT_MEANINGS, CAUSE_CODES, CAUSE_MEANINGS, SEVERITIES, FINDING_MEANINGS } = values;
  function findings(severity) {
    const names = Object.keys(SEVERITIES).filter((name) => SEVERITIES[name] === severity);
    const asCauses = names.filter((name) => !FINDING_MEANINGS[name]);
    return [
      item(codeList(asCauses), "The [cause](#causes) of the same name would hold a deletion."),
      ...names.filter((name) => FINDING_MEANINGS[name]).map((name) => item(code(name), FINDING_MEANINGS[name])),
    ];
  }
  return page(
    "Codes",
    "Scripts can depend on these codes, but not on messages.",
    "## Exit codes",
    Object.entries(EXIT).map(([name, number]) => item(code(number), EXIT_MEANINGS[name])),
    "## Causes",
    "`why` and `plan` report these, the most actionable first. The culprit is the held object unless another is named.",
    CAUSE_CODES.map((name) => cause(name, CAUSE_MEANINGS[name])),
    "These exist only before a delete, so only `plan` reports them:",
    items(values.FORECAST_MEANINGS),
    "## Findings",
    "`audit` reports an **error** where an ordinary delete will hang, leak or destroy:",
    findings("error"),
    "A **warning** takes a particular delete, such as that of a namespace, or rests on weaker signs:",
    findings("warning"),
    "## Repairs",
    "Each step of `fix` has one of these actions.",
    Object.entries(values.REPAIR_MEANINGS).map(repair),
    "## Outcomes",
    "`fix` exits 0 (or 3) for the first two, 1 for `Failed`, and 2 for the others.",
    items(values.OUTCOME_MEANINGS),
    "## Errors",
    "An error's `code` is the API server's reason, or one of these.",
    ...errors(values.ERROR_MEANINGS, errorCodes),
    "## Metrics",
    metrics.filter(isOurs).map((metric) => item(code(seriesOf(metric)), sentence(metric.help))),
    `These are named as in controller-runtime and client-go, so their dashboards work, with other histogram buckets: ${codeList(metrics.filter((metric) => !isOurs(metric)).map(seriesOf))}.`,
    "The `process_*` and `nodejs_*` metrics are served too.",
  );
}
