// Follows one page as a reader would: types its commands in order, in a folder that has the page's files.
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { ExpectStatic } from "vitest";
import { shellCommand } from "../../../src/model/words.ts";
import { findPrograms } from "../../../src/testing/programs/find.ts";
import { cliPath, scratch, spawnProgram, type Running } from "../../support/index.ts";
import { updated } from "./output.ts";
import { readPage, type Step } from "./page.ts";

/** Under `npm run manual`, the pages get the output that their commands really print. */
const isUpdating = () => Boolean(process.env.UPDATE_MANUAL);

export type Reader = Awaited<ReturnType<typeof openPage>>;

/** A folder for the PATH with the command line under both of its names. */
async function installPlugin(home: string): Promise<string> {
  const bin = join(home, "bin");
  mkdirSync(bin);
  for (const name of ["lastrites", "kubectl-lastrites"]) {
    symlinkSync(await cliPath(), join(home, name));
    const node = shellCommand(process.execPath, "-r", join(import.meta.dirname, "terminal.cjs"), join(home, name));
    writeFileSync(join(bin, name), `#!/bin/sh\nexec ${node} "$@"\n`, { mode: 0o755 });
  }
  return bin;
}

export async function openPage(path: string, expect: ExpectStatic) {
  const page = readPage(path);
  const home = mkdtempSync(join(scratch().dir, "reader-"));
  const cwd = join(home, "work");
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  };
  mkdirSync(cwd);
  for (const folder of ["charts", "examples"]) symlinkSync(resolve(folder), join(cwd, folder));
  for (const [name, text] of Object.entries(page.files)) write(name, text);
  const env = {
    PATH: [await installPlugin(home), await findPrograms(), process.env.PATH].join(delimiter),
    HOME: home,
    XDG_STATE_HOME: undefined,
    NODE_EXTRA_CA_CERTS: undefined,
    NO_PROXY: "127.0.0.1",
    no_proxy: "127.0.0.1",
    NO_COLOR: "1",
    TERM: "xterm",
  };
  const waiting = [...page.steps];

  function next(start: string): Step {
    const step = waiting.shift();
    expect(step?.command, `the next command of ${path}`).toContain(start);
    return step;
  }

  function shellFor(command: string, answer?: string): Running {
    const script = `exec 2>&1; ${command.replaceAll("127.0.0.1:8080", `127.0.0.1:${reader.port}`)}`;
    const options = { kubeconfig: reader.kubeconfig, cwd, input: answer && `${answer}\n` };
    return spawnProgram("bash", ["-o", "pipefail", "-c", script], {
      ...options,
      env: { ...env, READER_ANSWERS: answer },
    });
  }

  function compare(step: Step, output: string) {
    const plain = stripVTControlCharacters(output).replaceAll(home, "~");
    const text = plain.replace(/(?<=https:\/\/127\.0\.0\.1:)\d+/g, "6443").trimEnd();
    const printed = text ? text.split(/\r*\n/).map((line) => line.trimEnd()) : [];
    reader.printed.set(step.command, text);
    const current = updated(step.shown, printed);
    if (isUpdating()) step.shown = current;
    const advice = `${path}: ${step.command}\nIf the change is meant, run: npm run manual`;
    expect.soft(step.shown.join("\n"), advice).toBe(current.join("\n"));
  }

  const reader = {
    kubeconfig: undefined as string | undefined,
    /** Replaces a page's port 8080, which may be in use. With 0, a server picks a free port. */
    port: 0,
    read: (name: string) => readFileSync(join(cwd, name), "utf8"),
    /** The output of each command so far. */
    printed: new Map<string, string>(),
    hasMore: () => waiting.length > 0,
    /** Saves a file that the page's commands read. */
    write,
    /** Runs the next command, which has to contain `start`. `answer` is typed if the command asks. */
    async run(start: string, code = 0, answer?: string): Promise<void> {
      const step = next(start);
      const result = await shellFor(step.command, answer).exited;
      compare(step, result.stdout);
      expect(result.code, `${step.command}\n${result.stdout}`).toBe(code);
    },
    /** Starts the next command, which ends with `&` and prints nothing. */
    start(start: string): Running {
      const step = next(start);
      expect(step.shown).toEqual([]);
      return shellFor(`exec ${step.command.replace(/ &$/, "")}`);
    },
    /** Compares the next command with its output in a run elsewhere: `printed` has that output, by command. */
    quote(printed: Map<string, string>) {
      const step = next("");
      expect([...printed.keys()], path).toContain(step.command);
      compare(step, printed.get(step.command));
    },
    /** Fails if the page has a command that was not run. */
    close() {
      if (isUpdating()) writeFileSync(path, page.text());
      expect(
        [...waiting.map(({ command }) => command), ...page.notRun],
        `commands of ${path} that were not run`,
      ).toEqual([]);
    },
  };
  return reader;
}
