import { PAUSE_ANNOTATION, PAUSE_FIELDS } from "../../../model/conventions.ts";
import { childAt } from "../../../model/path.ts";
import { kubectl } from "../../commands.ts";
import { lacks, type Edge, type Source } from "../../edges.ts";

/** Given a paused object, some controllers keep their finalizer, and others remove it and skip the cleanup. */
export const pause = {
  cleanup(graph, object): Edge[] {
    const field = PAUSE_FIELDS.find((name) => childAt(childAt(object, "spec"), name) === true);
    const annotation = Object.entries(object.metadata.annotations ?? {}).find(
      ([key, value]) => PAUSE_ANNOTATION.test(key) && value.toLowerCase() !== "false",
    )?.[0];
    if (!field && !annotation) return [];
    const evidence = field ? `its spec.${field} is true` : `it is annotated ${annotation}`;
    const resume = field
      ? kubectl(graph, "patch", object, "--type=merge", "-p", JSON.stringify({ spec: { [field]: false } }))
      : kubectl(graph, "annotate", object, `${annotation}-`);
    const reason = `${evidence}, so its controller may let it go without the cleanup`;
    return [
      lacks(
        {
          code: "ControllerPaused",
          confidence: "likely",
          summary: "its controller has been told to leave it alone",
          evidence: [evidence],
          remedy: `We do not know what its cleanup destroys. If the cleanup should run: ${resume}`,
        },
        { hazard: "ControllerPaused" },
      ),
      { type: "leaves", list: "leaked", object, reason, likely: true },
    ];
  },
} satisfies Source;
