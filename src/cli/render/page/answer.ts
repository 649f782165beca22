// Lays a summary out as HTML that needs no script. Long lists are folded, and nothing is left out.
import { describe, keyOf } from "../../../model/object.ts";
import { count } from "../../../model/words.ts";
import type { Entry, Line, Row, Section, Sequence, Summary } from "../../summary/index.ts";
import { doubt, row } from "../../summary/lines.ts";
import { byKind, describeFully, detailsOf, groups } from "../../summary/names.ts";
import { DATA_LOSS_TITLE } from "../../summary/plan.ts";
import { markup, type Markup } from "./markup.ts";

/** How many entries of a section are in view. The rest are behind a fold. */
const UNFOLDED = 5;
/** How many sections of `why` are in full. Each of the rest is one line, which opens. */
const IN_FULL = 3;
/** A longer list of objects scrolls, and a folded list of this length stays folded in print. */
const LONG_LIST = 15;

function folded(parts: readonly Markup[], noun: string, shown: number): Markup {
  if (parts.length <= shown + 1) return markup`${parts}`;
  const more = count(parts.length - shown, `more ${noun}`);
  return markup`${parts.slice(0, shown)}<details><summary>${more}</summary>${parts.slice(shown)}</details>`;
}

/** Says that a list scrolls, since a screenshot or a phone shows no scroll bar. */
const scrolling = (length: number, list: Markup) =>
  length > LONG_LIST
    ? markup`<div class="long">${list}</div><small class="hint">Scroll the list to see all ${count(length, "entry", "entries")}.</small>`
    : list;

/** The script adds the button. */
export const copyable = (content: Markup) => markup`<div class="copy">${content}</div>`;

/** Every object that a line stands for, or nothing if the line's own text names them all. */
function objectList({ text, objects = [] }: Line, { volumes }: Summary): Markup | undefined {
  if (
    objects.length <= 1 ||
    (objects.length <= 3 && objects.every((ref) => text.includes(keyOf(ref)) && !detailsOf(ref, volumes)))
  )
    return undefined;
  const items = byKind(objects).flatMap((refs) => refs.map((ref) => markup`<li>${describeFully(ref, volumes)}</li>`));
  return markup`<ul class="objects${objects.length > LONG_LIST && " long"}">${items}</ul>`;
}

function line(one: Line & { reason?: string }, summary: Summary): Markup {
  if (one.isCommand) {
    // Each word is an element, so that a line never breaks inside a flag such as --force.
    const words = one.text.split(" ").map((word, at) => markup`${at > 0 && " "}<span>${word}</span>`);
    return copyable(markup`<code>${words}</code>`);
  }
  const text = markup`${one.text}${one.reason && markup` <small>← ${one.reason}</small>`}`;
  const list = objectList(one, summary);
  return list ? markup`<details><summary>${text}</summary>${list}</details>` : markup`<p>${text}</p>`;
}

function rowList(rows: readonly Row[], summary: Summary): Markup {
  const labelled = ({ label, lines }: Row) => {
    const isRemedy = label === "Do this";
    const isProse = isRemedy && !lines.some(({ isCommand }) => isCommand);
    const content = lines.map((one) => (isProse ? copyable(line(one, summary)) : line(one, summary)));
    return markup`<div class="${isRemedy && "remedy"}"><dt>${label || "Note"}</dt><dd>${content}</dd></div>`;
  };
  return markup`${rows.length > 0 && markup`<dl>${rows.map(labelled)}</dl>`}`;
}

/** An entry of `why` leads with its cause, and an entry of `plan` with the objects that it is about. */
function card({ subject, path, statement, rows }: Entry, summary: Summary): Markup {
  if (path)
    return markup`<article><h3>${statement}</h3>${rowList([...row("Chain", path), ...rows], summary)}</article>`;
  return markup`<article><div class="subject">${line(subject, summary)}</div><p>${statement}</p>${rowList(rows, summary)}</article>`;
}

const rowCard = (rows: readonly Row[], summary: Summary) =>
  markup`${rows.length > 0 && markup`<article>${rowList(rows, summary)}</article>`}`;

function section({ title, tone, objects, rows, entries }: Section, summary: Summary, isBrief = false): Markup {
  const list = objectList({ text: title, objects }, summary);
  const cards = entries.map((entry) => card(entry, summary));
  const body = markup`${list && markup`<details><summary>${count(objects!.length, "object")}</summary>${list}</details>`}
${rowCard(rows, summary)}${folded(cards, objects ? "cause" : "group", UNFOLDED)}`;
  if (isBrief) {
    const gist = markup`<b>${title}</b>${entries[0] && `: ${entries[0].statement}`}`;
    return markup`<details class="brief ${tone}"><summary>${gist}</summary>${body}</details>`;
  }
  // The title of the only section of `why` is the verdict, which stands above it already.
  const heading = title !== summary.verdict ? title : entries.length > 0 && (entries.length > 1 ? "Causes" : "Cause");
  return markup`<section class="${tone}">${heading && markup`<h2>${heading}</h2>`}${body}</section>`;
}

function lossTitle({ dataLoss, sections }: Summary): string {
  const title = sections.some((one) => one.title === DATA_LOSS_TITLE) ? DATA_LOSS_TITLE : "Data at stake";
  return `${title}: ${count(dataLoss.length, "object")}`;
}

/** On a narrow screen the losses come after the remedies, some of which would destroy the data. So the header warns. */
export const lossWarning = (summary: Summary) =>
  summary.dataLoss.length > 0 && markup`<a id="loss-warning" href="#losses">${lossTitle(summary)}</a>`;

/** Every loss is listed, and none is folded. */
function losses(summary: Summary, advice: readonly Row[]): Markup {
  const { dataLoss, volumes } = summary;
  const cards = groups(dataLoss, (loss) => loss.reason + loss.confidence).map((alike) => {
    const items = alike.map(({ object }) => {
      const details = detailsOf(object, volumes);
      return markup`<li><b>${details ?? describe(object)}</b> ${details && markup`<small>${describe(object)}</small>`}</li>`;
    });
    return markup`<article class="loss"><p>${alike[0]!.reason}${doubt(alike[0]!)}</p>${scrolling(items.length, markup`<ul>${items}</ul>`)}</article>`;
  });
  return markup`<section id="losses" class="bad"><h2>${lossTitle(summary)}</h2>
${scrolling(cards.length, markup`${cards}`)}${rowCard(advice, summary)}</section>`;
}

/** What stands between the verdict and the graph: what was not read, the causes with their remedies, and lost data. */
export function answer(summary: Summary): Markup {
  const { unread, accessAdvice, dataLoss, remarks } = summary;
  const sections = summary.sections.filter(({ title }) => title !== DATA_LOSS_TITLE);
  // With one section, its offer to call the deletion off stands beside the data that this would save.
  const undo = sections.length === 1 && dataLoss.length > 0 ? sections[0]!.rows : [];
  const shown = undo.length > 0 ? [{ ...sections[0]!, rows: [] }] : sections;
  // The sections of `why` are all of one sort, and can be thousands. Those of `plan` are few, and each says something else.
  const isLesser = ({ tone, objects }: Section) => !objects && tone !== "bad";
  const causes = shown
    .filter((one) => !isLesser(one))
    .map((one, at) => section(one, summary, Boolean(one.objects) && at >= IN_FULL));
  const lines = (all: readonly Line[]) => all.map((one) => line(one, summary));
  const advice =
    accessAdvice.length > 0 && markup`<details><summary>What to ask for</summary>${lines(accessAdvice)}</details>`;
  return markup`
${unread.length > 0 && markup`<section id="unread" class="warn"><h2>Could not be read, so this may be incomplete</h2>${lines(unread)}${advice}</section>`}
<div class="columns">${causes.length > 0 && markup`<div>${folded(causes, "group", LONG_LIST)}</div>`}${dataLoss.length > 0 && losses(summary, undo)}</div>
<div class="lesser">${shown.filter(isLesser).map((one) => section(one, summary))}</div>
${remarks.length > 0 && markup`<section id="remarks"><h2>Notes</h2>${lines(remarks)}</section>`}`;
}

export function sequence({ title, steps }: Sequence, summary: Summary): Markup {
  const items = steps.map(
    ({ number, lines }) =>
      markup`<li${number && markup` value="${number}"`}>${lines.map((one) => line(one, summary))}</li>`,
  );
  return markup`<section><h2>${title}</h2>${scrolling(steps.length, markup`<ol class="steps">${items}</ol>`)}</section>`;
}
