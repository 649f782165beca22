import { spawn } from "node:child_process";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { waitFor, type ControlPlane } from "../../testing/index.ts";
import { paint, printable } from "../terminal.ts";
import { selfPath } from "./local-cluster.ts";
import type { DeferredOutput } from "./deferred-output.ts";

/** Registers a function to call when the demo ends, for a scene that starts something besides the cluster. */
export type OnEnd = (stop: () => Promise<void>) => void;

export interface Scene {
  title: string;
  /** The CRDs that the scene needs, as YAML. */
  definitions: string[];
  /** Does the slow set-up while earlier scenes run, and gives the function that runs the scene. */
  prepare(presenter: Presenter, onEnd: OnEnd): Promise<() => Promise<void>>;
}

/** Runs a scene's commands for real, prints what they print, and fails if the server does not do as the scene says. */
export class Presenter {
  readonly plane: ControlPlane;
  readonly #output: DeferredOutput;
  readonly #label: string;

  /** `label` tells the prompts of several clusters apart. */
  constructor(plane: ControlPlane, output: DeferredOutput, label = "") {
    this.plane = plane;
    this.#output = output;
    this.#label = label;
  }

  /** A presenter with the same output, for another cluster or with another label. */
  as(label: string, plane = this.plane): Presenter {
    return new Presenter(plane, this.#output, label);
  }

  title(text: string): void {
    this.#output.write(`\n${paint(["bold", "underline"], text)}`);
  }

  say(text: string): void {
    this.#output.write(`\n${printable(text)}`);
  }

  quote(text: string): void {
    for (const line of text.trimEnd().split("\n")) this.#output.write(`    ${printable(line)}`.trimEnd());
  }

  /** Runs kubectl and prints nothing. Words are split at spaces. */
  kubectl(words: string, input?: string): Promise<string> {
    return this.plane.kubectl(words.split(" "), { input });
  }

  async apply(yaml: string): Promise<void> {
    await this.kubectl("apply -f -", yaml);
  }

  /** Runs kubectl, and prints the command and its output. */
  async show(words: string): Promise<void> {
    this.#prompt(`kubectl ${words}`);
    this.quote(await this.kubectl(words));
  }

  /** Runs lastrites, and prints the command and its output. Fails unless it exits with `code` and prints all of `expected`. */
  async lastrites(words: string, code: number, ...expected: string[]): Promise<void> {
    this.#prompt(`kubectl lastrites ${words}`);
    const child = spawn(process.execPath, [selfPath(), ...words.split(" ")], {
      stdio: ["ignore", "pipe", "pipe"],
      // Archives go with the control plane, and not into the user's own folder.
      env: {
        ...process.env,
        KUBECONFIG: this.plane.kubeconfig,
        NO_COLOR: "1",
        FORCE_COLOR: undefined,
        XDG_STATE_HOME: this.plane.dir,
      },
    });
    let output = "";
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding("utf8").on("data", (text) => (output += text));
    const exit = await new Promise<number | null>((resolve) => child.once("close", resolve));
    this.quote(output);
    const missing = expected.find((text) => !output.includes(text));
    if (exit !== code) throw demoFailed(`lastrites ${words} exited with ${exit}, not ${code}`);
    if (missing) throw demoFailed(`lastrites ${words} did not mention ${missing}`);
  }

  /** Waits until kubectl's output passes a test, and gives that output. */
  async until(words: string, passes: (output: string) => boolean = () => true): Promise<string> {
    let output = "";
    await waitFor(async () => passes((output = await this.kubectl(words)))).catch((error: unknown) => {
      throw demoFailed(`kubectl ${words} never gave the expected answer: ${output || messageOf(error)}`);
    });
    return output;
  }

  /** Waits until a rule is ready, and so its targets are guarded. */
  async ready(rule: string): Promise<void> {
    await this.until(`wait --for=condition=Ready deletionrule/${rule} --timeout=5s`);
  }

  /** Waits until the rule says that it holds `object` for `reason`, checks that the object exists, and prints the rule's message. */
  async held(rule: string, object: string, reason: RegExp): Promise<void> {
    const message = await this.until(`get deletionrule/${rule} -o jsonpath={.status.held[0].message}`, (text) =>
      reason.test(text),
    );
    this.#outcome("yellow", "held", `${await this.#nameIfExists(object)} ${message}`);
  }

  /** Checks that the object is being deleted, and shows the finalizers that it waits for. */
  async terminating(object: string): Promise<void> {
    const path = "{.metadata.deletionTimestamp},{.metadata.finalizers[*]}";
    const [since, finalizers] = (await this.kubectl(`get ${object} -o jsonpath=${path}`)).split(",");
    if (!since) throw demoFailed(`${object} is not being deleted`);
    this.#outcome("yellow", "held", `${object.split(" ")[0]} by ${finalizers}`);
  }

  async gone(object: string): Promise<void> {
    await this.until(`get ${object} -o name --ignore-not-found`, (output) => output === "");
    this.#outcome("green", "gone", object.split(" ")[0]!);
  }

  async kept(object: string): Promise<void> {
    const name = await this.#nameIfExists(object);
    if (await this.kubectl(`get ${object} -o jsonpath={.metadata.deletionTimestamp}`))
      throw demoFailed(`${name} is being deleted`);
    this.#outcome("green", "kept", name);
  }

  /** Checks that the object exists, and gives its `kind/name`. */
  async #nameIfExists(object: string): Promise<string> {
    if (!(await this.kubectl(`get ${object} -o name --ignore-not-found`)))
      throw demoFailed(`${object} is gone too soon`);
    return object.split(" ")[0]!;
  }

  #outcome(colour: "green" | "yellow", word: string, text: string): void {
    this.#output.write(`  ${paint(colour, word)}  ${printable(this.#label ? `${this.#label}: ${text}` : text)}`);
  }

  #prompt(command: string): void {
    this.#output.write(`  ${paint("cyan", `${this.#label}$ ${command}`)}`);
  }
}

function demoFailed(problem: string): LastritesError {
  return new LastritesError("DemoFailed", `the demo went wrong: ${problem}`);
}
