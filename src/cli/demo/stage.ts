import { spawn } from "node:child_process";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { waitFor, type ControlPlane } from "../../testing/index.ts";
import { paint, printable } from "../terminal.ts";
import { selfPath } from "./playground.ts";
import type { Transcript } from "./transcript.ts";

/** For a scene that runs more than the cluster. */
export interface Props {
  /** Has this stopped when the demo ends. */
  own(thing: { stop(): Promise<void> }): void;
}

export interface Scene {
  title: string;
  /** The CRDs that it needs, as YAML. */
  definitions: string[];
  /** Starts slow preparations while earlier scenes play, and returns the scene itself. */
  prepare(stage: Stage, props: Props): Promise<() => Promise<void>>;
}

/** Runs a scene's commands for real, prints what they print, and fails if the server does not do as the scene says. */
export class Stage {
  readonly plane: ControlPlane;
  readonly #transcript: Transcript;
  readonly #label: string;

  /** `label` tells the prompts of several clusters apart. */
  constructor(plane: ControlPlane, transcript: Transcript, label = "") {
    this.plane = plane;
    this.#transcript = transcript;
    this.#label = label;
  }

  /** The same scene, on another cluster or under another prompt. */
  as(label: string, plane = this.plane): Stage {
    return new Stage(plane, this.#transcript, label);
  }

  title(text: string): void {
    this.#line(`\n${paint(["bold", "underline"], text)}`);
  }

  say(text: string): void {
    this.#line(`\n${printable(text)}`);
  }

  quote(text: string): void {
    for (const one of text.trimEnd().split("\n")) this.#line(`    ${printable(one)}`.trimEnd());
  }

  /** Runs kubectl unseen. Words are split at spaces. */
  kubectl(words: string, input?: string): Promise<string> {
    return this.plane.kubectl(words.split(" "), { input });
  }

  async apply(yaml: string): Promise<void> {
    await this.kubectl("apply -f -", yaml);
  }

  /** Runs kubectl for all to see. */
  async show(words: string): Promise<void> {
    this.#prompt(`kubectl ${words}`);
    this.quote(await this.kubectl(words));
  }

  /** Runs lastrites for all to see. It must exit with `code`, and print each of `expected`. */
  async lastrites(words: string, code: number, ...expected: string[]): Promise<void> {
    this.#prompt(`kubectl lastrites ${words}`);
    const child = spawn(process.execPath, [selfPath(), ...words.split(" "), "--kubeconfig", this.plane.kubeconfig], {
      stdio: ["ignore", "pipe", "pipe"],
      env: { ...process.env, NO_COLOR: "1", FORCE_COLOR: undefined },
    });
    const exit = new Promise<number | null>((resolve) => child.once("close", resolve));
    let output = "";
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding("utf8").on("data", (text) => (output += text));
    await exit;
    this.quote(output);
    const missing = expected.find((text) => !output.includes(text));
    if ((await exit) !== code) throw wrong(`lastrites ${words} exited with ${await exit}, not ${code}`);
    if (missing) throw wrong(`lastrites ${words} did not mention ${missing}`);
  }

  /** Waits until kubectl's output passes a test, and gives that output. */
  async until(words: string, passes: (output: string) => boolean = () => true): Promise<string> {
    let output = "";
    await waitFor(async () => passes((output = await this.kubectl(words)))).catch((error: unknown) => {
      throw wrong(`kubectl ${words} never gave the expected answer: ${output || messageOf(error)}`);
    });
    return output;
  }

  /** Waits until a rule is ready, and so its targets are guarded. */
  async ready(rule: string): Promise<void> {
    await this.until(`wait --for=condition=Ready deletionrule/${rule} --timeout=5s`);
  }

  /** Waits until the rule says that it holds `object` for `reason`, checks that it is there, and shows the rule's words. */
  async held(rule: string, object: string, reason: RegExp): Promise<void> {
    const message = await this.until(`get deletionrule/${rule} -o jsonpath={.status.held[0].message}`, (text) =>
      reason.test(text),
    );
    this.#outcome("yellow", "held", `${await this.#name(object)} ${message}`);
  }

  /** Checks that the object is being deleted, and shows the finalizers that it waits for. */
  async terminating(object: string): Promise<void> {
    const path = "{.metadata.deletionTimestamp},{.metadata.finalizers[*]}";
    const [since, finalizers] = (await this.kubectl(`get ${object} -o jsonpath=${path}`)).split(",");
    if (!since) throw wrong(`${object} is not being deleted`);
    this.#outcome("yellow", "held", `${object.split(" ")[0]} by ${finalizers}`);
  }

  async gone(object: string): Promise<void> {
    await this.until(`get ${object} -o name --ignore-not-found`, (output) => output === "");
    this.#outcome("green", "gone", object.split(" ")[0]!);
  }

  async kept(object: string): Promise<void> {
    const name = await this.#name(object);
    if (await this.kubectl(`get ${object} -o jsonpath={.metadata.deletionTimestamp}`))
      throw wrong(`${name} is being deleted`);
    this.#outcome("green", "kept", name);
  }

  /** The object's spelling, once the server has said that it exists. */
  async #name(object: string): Promise<string> {
    if (!(await this.kubectl(`get ${object} -o name --ignore-not-found`))) throw wrong(`${object} is gone too soon`);
    return object.split(" ")[0]!;
  }

  #outcome(colour: "green" | "yellow", word: string, text: string): void {
    this.#line(`  ${paint(colour, word)}  ${printable(this.#label ? `${this.#label}: ${text}` : text)}`);
  }

  #line(text: string): void {
    this.#transcript.write(text);
  }

  #prompt(command: string): void {
    this.#line(`  ${paint("cyan", `${this.#label}$ ${command}`)}`);
  }
}

function wrong(problem: string): LastritesError {
  return new LastritesError("DemoFailed", `the demo went wrong: ${problem}`);
}
