import type { Graph } from "../model/graph.ts";
import type { OwnerReference, Ref } from "../model/object.ts";
import type { CauseCode, ForecastCode } from "./codes.ts";

export type Confidence = "certain" | "likely";

export const confidenceOf = (certain: unknown): Confidence => (certain ? "certain" : "likely");

/** Why a deletion has not finished, or would not. The JSON of `why` and of `plan`'s `stuck`. */
export interface Cause {
  code: string;
  /** The object that someone must act on. Without a uid, the object is needed and missing. */
  culprit: Ref;
  /** From the object asked about to the culprit. */
  chain: Ref[];
  confidence: Confidence;
  evidence: string[];
  remedy: string;
}

/** What a cause of `why` says beside the fields of every cause, so that a repair needs no second diagnosis. */
export interface CauseDetails {
  /** The cause in a few words. */
  summary: string;
  /** The finalizer that is not being removed. */
  finalizer?: string;
  /** What it would cost to remove the finalizer by hand, or to force the deletion in another way. */
  forcing?: string;
  /** The workload that should remove the finalizer. */
  controller?: Ref;
  /** Other objects that the remedy involves. docs/reference/codes.md#causes says which, for each code. */
  related?: Ref[];
  /** The ownerReference at fault. */
  reference?: OwnerReference;
}

/** What is wrong with an edge, in the words that `why`, `plan` and `audit` all print. "It" is the object that is held. */
export interface Problem extends CauseDetails {
  code: CauseCode | ForecastCode;
  /** Replaces `summary` in a plan, where the summary would name one object of many, or be in the wrong tense. */
  forecast?: string;
  /** Default: the object that is waited for or lost, or else the object that is held. */
  culprit?: Ref;
  /** The objects between the held object and the culprit. */
  via?: Ref[];
  /** Default: `certain`. */
  confidence?: Confidence;
  evidence?: string[];
  remedy: string;
}

const MAX_QUOTE = 300;

/** Someone else's message, short enough to read. The reason is usually at the end, so the middle is left out. */
export function quote(message: string): string {
  if (message.length <= MAX_QUOTE) return message;
  return `${message.slice(0, MAX_QUOTE / 2)} ... ${message.slice(-MAX_QUOTE / 2)}`.toWellFormed();
}

/** The edge leads to objects that are not in the snapshot. `what` names them: `the pods of its namespace`. */
export function unreadable(graph: Graph, what: string, ...evidence: string[]): Problem {
  return {
    code: "Unreadable",
    confidence: "likely",
    summary: `what holds it is out of sight: ${what} could not be read`,
    evidence,
    remedy:
      graph.snapshot.origin === "cluster"
        ? "Ask again as someone who may list them."
        : "Ask the cluster itself, or add them to the files.",
  };
}
