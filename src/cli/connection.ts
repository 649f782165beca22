import { Option, type Command } from "commander";
import type { ConnectionOverrides } from "../kube/config/kubeconfig.ts";
import { afterEquals, repeated, timeoutMs } from "./flags.ts";

export interface ConnectionFlags extends ConnectionOverrides {
  /** Milliseconds; 0 for no limit. */
  requestTimeout?: number;
}

const GROUP = "Connection options:";

/** These concern kubectl's own cache, log, profiler and preferences. Wrappers and aliases pass them to any plugin. */
const IGNORED_FLAGS = [
  "--cache-dir <path>",
  "--kuberc <path>",
  "--log-flush-frequency <duration>",
  "--profile <name>",
  "--profile-output <path>",
  "-v, --v <level>",
  "--vmodule <patterns>",
];
/** These ask for a check that we do not make, so the user is told. */
const UNSUPPORTED_SWITCHES = ["--match-server-version", "--warnings-as-errors"];

/** Every global flag of kubectl, in kubectl's spellings. */
export function addConnectionFlags(program: Command): void {
  const add = <T>(flags: string, description: string, parse?: (value: string, previous: T) => T) => {
    const option = new Option(flags, description).helpGroup(GROUP);
    program.addOption(parse ? option.argParser(parse) : option);
  };
  const addSwitch = (flag: string, description: string) =>
    addKubectlSwitch(program, new Option(flag, description).helpGroup(GROUP));
  add("--kubeconfig <path>", "the kubeconfig to use, in place of KUBECONFIG and ~/.kube/config");
  add("--context <name>", "the kubeconfig context to use");
  add("--cluster <name>", "the kubeconfig cluster to use");
  add("--user <name>", "the kubeconfig user to use");
  add("-n, --namespace <name>", "the namespace, in place of the context's", afterEquals);
  add("-s, --server <url>", "the address of the API server", afterEquals);
  add("--token <token>", "a bearer token");
  add("--username <name>", "a user name for basic authentication");
  add("--password <password>", "a password for basic authentication");
  add("--as <user>", "the user to impersonate");
  add("--as-group <group>", "a group to impersonate; can be repeated", repeated);
  add("--as-uid <uid>", "the uid to impersonate");
  add("--as-user-extra <key=value>", "an extra field of the user to impersonate; can be repeated", repeated);
  add("--certificate-authority <path>", "the authority that signed the server's certificate");
  add("--client-certificate <path>", "a client certificate");
  add("--client-key <path>", "the client certificate's key");
  add("--tls-server-name <name>", "the name to expect in the server's certificate");
  addSwitch("--insecure-skip-tls-verify", "do not check the server's certificate");
  addSwitch("--disable-compression", "ask the server not to compress its replies");
  add("--request-timeout <duration>", "the limit for one request, such as 30s; 0 for none (default: 1m)", timeoutMs);

  for (const flags of IGNORED_FLAGS) program.addOption(new Option(flags).hideHelp());
  for (const flag of UNSUPPORTED_SWITCHES) {
    const option = new Option(flag).hideHelp();
    addKubectlSwitch(program, option);
    program.hook("preAction", () => {
      if (program.getOptionValue(option.attributeName())) process.stderr.write(`note: ${flag} has no effect here\n`);
    });
  }
}

/** Adds a flag that is given alone, or with one of Go's spellings of true and false after `=`. */
function addKubectlSwitch(program: Command, option: Option): void {
  program.addOption(option);
  // An optional value would swallow the next word, so each spelling with a value is a flag of its own.
  for (const spelling of "true True TRUE t T 1 false False FALSE f F 0".split(" ")) {
    const name = `${option.name()}=${spelling}`;
    program.addOption(new Option(`--${name}`).hideHelp());
    program.on(`option:${name}`, () =>
      program.setOptionValueWithSource(option.attributeName(), /^[t1]/i.test(spelling), "cli"),
    );
  }
}
