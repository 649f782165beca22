// One summary for each report of `why`, `plan` and `audit`: what the report says, worded and ordered for a reader.
// A summary is plain data, with nothing cut, escaped or coloured. The text, the markdown and the page (../render) only
// lay a summary out, and make no count or verdict of their own, so they cannot differ.
import type { RequiredRight } from "../../change/rights.ts";
import type { Confidence } from "../../graph/problem.ts";
import type { Ref } from "../../model/object.ts";
import type { VolumeDetails } from "../../model/volumes.ts";

/** `bad`: someone has to act, or data is lost. `warn`: worth a look. `plain`: as it should be. */
export type Tone = "bad" | "warn" | "plain";

export interface Line {
  text: string;
  /** The whole line is a command to paste. */
  isCommand?: boolean;
  /** The rights that a command of our own needs. */
  rights?: readonly RequiredRight[];
  /** All objects that the text stands for. The text may name only some: `14 Pods (a, b and 12 more)`. */
  objects?: readonly Ref[];
}

/** Lines under a label such as `Evidence`, `Do this`, `Or` or `If forced`. */
export interface Row {
  label: string;
  lines: Line[];
}

/** Objects of which the same is said: one cause, one finding, or one reason for a loss. */
export interface Entry {
  subject: Required<Pick<Line, "text" | "objects">>;
  /** For `why`: each wait on the way from the section's objects to the cause. */
  path?: Line[];
  /** The cause, or what happens to the objects. Either this or the subject says `(likely)` of a guess. */
  statement: string;
  code?: string;
  confidence: Confidence;
  tone: Tone;
  /** Every object that someone must act on. */
  culprits: readonly Ref[];
  /** Evidence and remedies. */
  readonly rows: Row[];
}

export interface Section {
  title: string;
  tone: Tone;
  /** For `why`: the objects that were asked about, which the title names. */
  objects?: readonly Ref[];
  /** What comes before the entries. A row with an empty label is a note. */
  readonly rows: Row[];
  entries: Entry[];
}

/** The objects in one state, such as `will hang`. An object can be in several counts. */
export interface Count {
  label: string;
  tone: Tone;
  objects: readonly Ref[];
}

export interface DataLoss {
  object: Ref;
  /** The object's name, and for a volume its claim, size and class. */
  description: string;
  reason: string;
  confidence: Confidence;
}

/** What is done in which order. Within a step there is no order, and the lines that matter most come first. */
export interface Sequence {
  title: string;
  steps: { number?: number; lines: (Line & { reason?: string })[] }[];
}

export interface Summary {
  /** The cluster or the files, and the time at which they were read. */
  context: string;
  /** The answer, in a sentence or two. */
  verdict: string;
  tone: Tone;
  /** Which uninstall or change is previewed. */
  about?: string;
  /** No count is empty. */
  counts: Count[];
  /** Each object once. The sections name these losses too. */
  dataLoss: DataLoss[];
  /** The most serious first. */
  sections: Section[];
  sequences: Sequence[];
  remarks: Line[];
  /** What could not be read, in brief. Empty if all was read. */
  unread: Line[];
  /** What to ask an administrator for, if the user's rights hid something. */
  accessAdvice: Line[];
  /** For `describeFully`. */
  volumes: readonly VolumeDetails[];
}

export interface SummaryOptions {
  context?: string;
  /** How a printed command of our own begins. Default: `lastrites`. */
  program?: string;
}
