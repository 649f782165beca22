import type { Deletion, PlanCause, PlanReport } from "../../analysis/plan/index.ts";
import type { PlanEntry } from "../../analysis/plan/report.ts";
import type { ChangeReport } from "../../inspect/change.ts";
import { describeRelease } from "../../model/helm.ts";
import { describe, groupKind, type Ref } from "../../model/object.ts";
import { count, sample } from "../../model/words.ts";
import type { Count, Entry, Line, Row, Section, Sequence, Summary, SummaryOptions, Tone } from "./index.ts";
import { doubt, row, withCommand } from "./lines.ts";
import { byKind, describeFully, distinct, groups, naming, rankOf } from "./names.ts";
import { summariseUnread } from "./unread.ts";

type AnyPlan = PlanReport & Partial<Pick<ChangeReport, "change" | "release">>;

export const DATA_LOSS_TITLE = "Data loss";
const HOOKS_TITLE = "Helm runs these hooks";

const refsOf = (entries: readonly PlanEntry[]) => entries.map(({ object }) => object);
const isCertain = ({ confidence }: Pick<PlanEntry, "confidence">) => confidence === "certain";

export function summarisePlan(report: AnyPlan, { context = "" }: SummaryOptions = {}): Summary {
  const { deleted, missing, notes, unknown, volumes = [] } = report;
  const goes = tally(deleted, "plain", "deleted", "likely deleted");
  const trouble = troubleIn(report);
  const sections = sectionsOf(report);
  const isWorrying = report.unread.length > 0 || sections.some(({ tone }) => tone === "warn");
  return {
    context,
    verdict: verdictOf(report, trouble),
    tone: sections.some(({ tone }) => tone === "bad") ? "bad" : isWorrying ? "warn" : "plain",
    about: about(report),
    counts: [...goes, ...trouble, ...tally(unknown, "warn", "with an unknown finalizer")],
    dataLoss: report.dataLoss.map((loss) => ({ ...loss, description: describeFully(loss.object, volumes) })),
    sections,
    sequences: sequencesOf(report).filter(({ steps }) => steps.length > 0),
    remarks: [
      ...(missing.length > 0 ? [naming(missing, volumes, (names) => `Not found, and so skipped: ${names}.`)] : []),
      ...notes.map((text) => ({ text })),
    ],
    ...summariseUnread(report.unread),
    volumes,
  };
}

/** For a command that deletes in an order of its own: the summary with these sequences, and these remarks first. */
export function withOwnOrder(summary: Summary, sequences: readonly Sequence[], remarks: readonly Line[]): Summary {
  const hooks = summary.sequences.filter(({ title }) => title === HOOKS_TITLE);
  return {
    ...summary,
    sequences: [...hooks, ...sequences.filter(({ steps }) => steps.length > 0)],
    remarks: [...remarks, ...summary.remarks],
  };
}

/** An object with a certain entry counts under `will`, and any other under `may`, if that is given. */
function tally(entries: readonly PlanEntry[], tone: Tone, will: string, may?: string): Count[] {
  const certain = new Set(refsOf(may ? entries.filter(isCertain) : entries));
  const others = new Set(refsOf(entries).filter((object) => !certain.has(object)));
  return [
    { label: will, tone, objects: [...certain] },
    { label: may ?? will, tone, objects: [...others] },
  ].filter(({ objects }) => objects.length > 0);
}

function troubleIn(report: PlanReport): Count[] {
  return [
    ...tally(report.refused, "bad", "refused", "may be refused"),
    ...tally(report.stuck, "bad", "will hang", "may hang"),
    ...tally(
      report.dataLoss.filter(({ delay }) => !delay),
      "bad",
      "lost for good",
      "may be lost for good",
    ),
    ...tally(
      report.dataLoss.filter(({ delay }) => delay),
      "bad",
      "lost after a delay",
      "may be lost after a delay",
    ),
    ...tally(report.addressesLost ?? [], "warn", "giving up an address", "likely giving up an address"),
    ...tally(report.broken, "warn", "will break", "may break"),
    ...tally(report.orphaned, "warn", "orphaned", "may be orphaned"),
    ...tally(report.leaked, "warn", "will leak", "may leak"),
    ...tally(report.dangling ?? [], "warn", "left dangling", "may be left dangling"),
    ...tally(report.kept, "plain", "kept", "may be kept"),
    ...tally(report.putBack ?? [], "warn", "put back", "may be put back"),
  ];
}

/** Counts, and no text from the cluster. */
function verdictOf({ deleted, stuck, refused, unknown }: PlanReport, trouble: readonly Count[]): string {
  const certain = deleted.filter(isCertain).length;
  const goes = deleted.length === 0 ? "Deletes nothing" : `Deletes ${count(certain, "object")}`;
  const likely = deleted.length > certain ? `, and likely ${count(deleted.length - certain, "more", "more")}` : "";
  const troubles = trouble.map(({ label, objects }) => count(objects.length, label, label)).join(", ");
  const finalizers = new Set(unknown.map(({ finalizer }) => finalizer)).size;
  const calm = deleted.length > 0 && stuck.length + refused.length === 0 ? " Nothing hangs." : "";
  const outlook =
    finalizers > 0 ? ` We do not know what ${count(finalizers, "finalizer")} ${finalizers > 1 ? "do" : "does"}.` : calm;
  return `${goes}${likely}${troubles && `: ${troubles}`}.${outlook}`;
}

function about({ change, release }: AnyPlan): string | undefined {
  if (change)
    return `The change to ${change.subject} drops ${count(change.dropped.length, "object")} and adds ${change.added.length}.`;
  return (
    release && `An uninstall of ${describeRelease(release)}, whose revision ${release.revision} is ${release.status}.`
  );
}

type Finding = Omit<Entry, "tone">;

function sectionsOf(report: PlanReport): Section[] {
  const { volumes } = report;
  /** One entry for each group of objects with the same key and confidence. Those that matter most come first. */
  function grouped<T extends PlanEntry>(
    entries: readonly T[],
    key: (entry: T) => string,
    say: (first: T, size: number) => Pick<Entry, "statement"> & Partial<Finding>,
  ): Finding[] {
    const ranked = entries.map((entry) => ({ entry, rank: rankOf(entry.object) })).sort((a, b) => a.rank - b.rank);
    return groups(
      ranked.map(({ entry }) => entry),
      (entry) => key(entry) + entry.confidence,
    ).map((group) => ({
      subject: naming(refsOf(group), volumes, (names) => names + doubt(group[0]!)),
      confidence: group[0]!.confidence,
      culprits: [],
      rows: [],
      ...say(group[0]!, group.length),
    }));
  }
  const reasoned = (entries: readonly (PlanEntry & { reason: string })[] = []) =>
    grouped(
      entries,
      ({ reason }) => reason,
      ({ reason }) => ({ statement: reason }),
    );
  const refusals = grouped(
    report.refused,
    ({ remedy, culprit }) => remedy + describe(culprit),
    ({ reason, remedy, culprit }) => ({
      statement: reason,
      culprits: [culprit],
      rows: row("Do this", withCommand(remedy)),
    }),
  );
  const unknown = grouped(
    report.unknown,
    ({ finalizer }) => finalizer,
    ({ finalizer }) => ({
      statement: `${finalizer}: we do not know what this finalizer does. It may hang, or delete more than is listed here.`,
    }),
  );
  const breaks = grouped(
    report.broken,
    ({ needs }) => `${needs.uid}`,
    ({ needs, reason }, size) => ({
      statement: `${size > 1 ? "need" : "needs"} ${describeFully(needs, volumes)}: ${reason}`,
    }),
  );
  const addresses = grouped(
    report.addressesLost ?? [],
    ({ addresses: all }) => all.join(),
    ({ addresses: all }) => ({
      statement: `its load balancer gives up ${sample(all, Infinity)}. Unless the address is reserved, a new Service gets another.`,
    }),
  );
  const sections: [string, Tone, Finding[]][] = [
    ["Refused", "bad", refusals],
    ["Hangs", "bad", hangs(report)],
    [DATA_LOSS_TITLE, "bad", reasoned(report.dataLoss)],
    ["Addresses given up", "warn", addresses],
    ["Goes once the hang ends", "warn", reasoned(report.afterRelease)],
    ["Unknown", "warn", unknown],
    ["Leaks", "warn", reasoned(report.leaked)],
    ["Breaks", "warn", breaks],
    ["Orphaned", "warn", reasoned(report.orphaned)],
    ["Left pointing at what goes", "warn", reasoned(report.dangling)],
    ["Kept", "plain", reasoned(report.kept)],
    ["Put back", "warn", reasoned(report.putBack)],
  ];
  return sections
    .filter(([, , findings]) => findings.length > 0)
    .map(([title, tone, findings]) => ({ title, tone, rows: [], entries: findings.map((one) => ({ ...one, tone })) }));
}

/** If the delete removes a controller, leaves out the lesser causes: that controller's health, rights and credentials. */
export function gravest(causes: readonly PlanCause[]): readonly PlanCause[] {
  const removed = causes.filter(({ code }) => code === "ControllerDeleted").map(({ chain }) => chain.at(-2));
  const isMoot = ({ code, chain }: PlanCause) =>
    ["RightsDeleted", "DependencyDeleted", "ControllerUnhealthy"].includes(code) && removed.includes(chain.at(-2));
  return removed.length > 0 ? causes.filter((cause) => !isMoot(cause)) : causes;
}

/** One entry for each root cause: the objects that it holds itself, then those that wait for them. */
function hangs({ stuck, volumes }: PlanReport): Finding[] {
  const all = stuck.flatMap(({ object, causes }) => gravest(causes).map((cause) => ({ object, cause })));
  const distance = ({ chain, omitted = 0 }: PlanCause) => chain.length + omitted;
  const listing = (label: string, refs: Ref[]): Row[] => row(label, refs.length > 0 ? [naming(refs, volumes)] : []);
  return groups(all, ({ cause }) => cause.summary)
    .map((group): Finding => {
      const nearest = group.reduce((least, { cause }) => Math.min(least, distance(cause)), Infinity);
      const held = group.filter(({ cause }) => distance(cause) === nearest);
      const direct = new Set(held.map(({ object }) => object));
      const behind = group.map(({ object }) => object).filter((object) => !direct.has(object));
      const { cause } = held.find((one) => isCertain(one.cause)) ?? held[0]!;
      const culprits = distinct(held.map((one) => one.cause.culprit));
      const between = nearest > 2 && !cause.omitted ? cause.chain.slice(1, -1) : [];
      return {
        subject: naming([...direct], volumes, (names) => names + doubt(cause)),
        statement: cause.summary,
        code: cause.code,
        confidence: cause.confidence,
        culprits,
        rows: [
          ...row("Through", between.length > 0 ? [between.map((ref) => describeFully(ref, volumes)).join(" → ")] : []),
          ...listing(
            "Culprit",
            culprits.filter((culprit) => !direct.has(culprit)),
          ),
          ...row("Evidence", cause.evidence),
          ...listing("Holds up", behind),
          ...row("Do this", withCommand(cause.remedy)),
        ],
      };
    })
    .sort((a, b) => Number(isCertain(b)) - Number(isCertain(a)));
}

const byRank = (a: { objects: readonly Ref[] }, b: typeof a) => rankOf(a.objects[0]!) - rankOf(b.objects[0]!);

/** One line for each kind and confidence. The kinds that matter most come first. */
function kindLines(entries: readonly PlanEntry[], volumes: PlanReport["volumes"]) {
  return groups(entries, ({ confidence }) => confidence)
    .flatMap((alike) => byKind(refsOf(alike)).map((kind) => naming(kind, volumes, (names) => names + doubt(alike[0]!))))
    .sort(byRank);
}

/** For `withOwnOrder`: objects that go in no order that the command decides. */
export function unordered(title: string, entries: readonly PlanEntry[], volumes: PlanReport["volumes"]): Sequence {
  return { title, steps: entries.length > 0 ? [{ lines: kindLines(entries, volumes) }] : [] };
}

/** One line for each kind and reason in each step. */
function stepsOf(deleted: readonly Deletion[], { volumes }: PlanReport): Sequence["steps"] {
  const offset = (deleted[0]?.step ?? 1) - 1;
  return groups(deleted, ({ step }) => step).map((step) => ({
    number: step[0]!.step - offset,
    lines: groups(step, ({ reason, confidence }) => reason + confidence)
      .flatMap((alike) =>
        kindLines(alike, volumes).map((line) => ({ ...line, reason: alike[0]!.via && alike[0]!.reason })),
      )
      .sort(byRank),
  }));
}

function sequencesOf(report: AnyPlan): Sequence[] {
  const { deleted, release, change, volumes } = report;
  const inTurn = (title: string, lines: Line[]): Sequence => ({
    title,
    steps: lines.map((line) => ({ lines: [line] })),
  });
  const hooks = (release?.hooks ?? []).map(({ object, event, deletePolicies }) => ({
    text: `${event}: ${describe(object)}${deletePolicies.includes("hook-succeeded") ? "" : ", which stays afterwards"}`,
    objects: [object],
  }));
  if (!release || change)
    return [inTurn(HOOKS_TITLE, hooks), { title: "Goes, in this order", steps: stepsOf(deleted, report) }];
  // Helm's own order of kinds, and then what Kubernetes and other controllers delete in consequence.
  const own = new Set(release.deletes.map(({ uid }) => uid));
  const others = deleted.filter(({ object }) => !own.has(object.uid));
  const history = refsOf(others.filter(({ via }) => !via));
  return [
    inTurn(HOOKS_TITLE, hooks),
    inTurn("Helm deletes, in this order and without waiting", [
      ...groups(release.deletes, groupKind).map((kind) => naming(kind, volumes)),
      ...(history.length > 0 ? [naming(history, volumes, (names) => `its history: ${names}`)] : []),
    ]),
    {
      title: "Goes with them",
      steps: stepsOf(
        others.filter(({ via }) => via),
        report,
      ),
    },
  ];
}
