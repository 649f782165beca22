import { Option, type Command } from "commander";
import type { ConnectionOverrides } from "../kube/config/kubeconfig.ts";
import { afterEquals, repeated, timeoutMs } from "./flags.ts";

export interface ConnectionFlags extends ConnectionOverrides {
  /** Milliseconds; 0 for no limit. */
  requestTimeout?: number;
}

/** kubectl's connection flags, in kubectl's spellings. */
export function addConnectionFlags(program: Command): void {
  const add = <T>(flags: string, description: string, parse?: (value: string, previous: T) => T) => {
    const option = new Option(flags, description).helpGroup("Connection options:");
    program.addOption(parse ? option.argParser(parse) : option);
  };
  add("--kubeconfig <path>", "the kubeconfig to use, in place of KUBECONFIG and ~/.kube/config");
  add("--context <name>", "the kubeconfig context to use");
  add("--cluster <name>", "the kubeconfig cluster to use");
  add("--user <name>", "the kubeconfig user to use");
  add("-n, --namespace <name>", "the namespace, in place of the context's", afterEquals);
  add("-s, --server <url>", "the address of the API server", afterEquals);
  add("--token <token>", "a bearer token");
  add("--as <user>", "the user to impersonate");
  add("--as-group <group>", "a group to impersonate; can be repeated", repeated);
  add("--as-uid <uid>", "the uid to impersonate");
  add("--certificate-authority <path>", "the authority that signed the server's certificate");
  add("--client-certificate <path>", "a client certificate");
  add("--client-key <path>", "the client certificate's key");
  add("--tls-server-name <name>", "the name to expect in the server's certificate");
  add("--insecure-skip-tls-verify", "do not check the server's certificate");
  add("--request-timeout <duration>", "the limit for one request, such as 30s; 0 for none (default: 1m)", timeoutMs);

  // An optional value would swallow the next word, so each spelling with a value is a flag of its own.
  for (const [value, spellings] of [
    [true, ["true", "True", "TRUE", "t", "T", "1"]],
    [false, ["false", "False", "FALSE", "f", "F", "0"]],
  ] as const) {
    for (const spelling of spellings) {
      const name = `insecure-skip-tls-verify=${spelling}`;
      program.addOption(new Option(`--${name}`).hideHelp());
      program.on(`option:${name}`, () => program.setOptionValueWithSource("insecureSkipTlsVerify", value, "cli"));
    }
  }
}
