import { spawn } from "node:child_process";
import { text as textOf } from "node:stream/consumers";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { waitFor, type ControlPlane } from "../../testing/index.ts";
import { paint, printable } from "../terminal.ts";
import { selfPath } from "./playground.ts";

export interface Scene {
  title: string;
  /** The CRDs that it needs, as YAML. */
  definitions: string[];
  /** Starts slow preparations while earlier scenes play, and returns the scene itself. */
  prepare(stage: Stage): Promise<() => Promise<void>>;
}

const line = (text = "") => void process.stdout.write(`${text}\n`);

/** Runs a scene's commands for real, prints what they print, and fails if the server does not do as the scene says. */
export class Stage {
  readonly plane: ControlPlane;
  readonly #label: string;

  /** `label` tells the prompts of several clusters apart. */
  constructor(plane: ControlPlane, label = "") {
    this.plane = plane;
    this.#label = label;
  }

  title(text: string): void {
    line(`\n${paint(["bold", "underline"], text)}`);
  }

  say(text: string): void {
    line(`\n${printable(text)}`);
  }

  quote(text: string): void {
    for (const one of text.trimEnd().split("\n")) line(`    ${printable(one)}`.trimEnd());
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
    const [output, errors] = await Promise.all([textOf(child.stdout), textOf(child.stderr)]);
    this.quote(output);
    const missing = expected.find((text) => !output.includes(text));
    if ((await exit) !== code) throw wrong(`lastrites ${words} exited with ${await exit}, not ${code}\n${errors}`);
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
    line(`  ${paint("yellow", "held")}  ${printable(`${await this.#name(object)} ${message}`)}`);
  }

  async gone(object: string): Promise<void> {
    await this.until(`get ${object} -o name --ignore-not-found`, (output) => output === "");
    line(`  ${paint("green", "gone")}  ${printable(object.split(" ")[0]!)}`);
  }

  async kept(object: string): Promise<void> {
    const name = await this.#name(object);
    if (await this.kubectl(`get ${object} -o jsonpath={.metadata.deletionTimestamp}`))
      throw wrong(`${name} is being deleted`);
    line(`  ${paint("green", "kept")}  ${printable(name)}`);
  }

  /** The object's spelling, once the server has said that it exists. */
  async #name(object: string): Promise<string> {
    if (!(await this.kubectl(`get ${object} -o name --ignore-not-found`))) throw wrong(`${object} is gone too soon`);
    return object.split(" ")[0]!;
  }

  #prompt(command: string): void {
    line(`  ${paint("cyan", `${this.#label}$ ${command}`)}`);
  }
}

function wrong(problem: string): LastritesError {
  return new LastritesError("DemoFailed", `the demo went wrong: ${problem}`);
}
