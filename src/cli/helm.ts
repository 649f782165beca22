// Runs the user's own `helm uninstall`, against the cluster and as the user that we have been talking to.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { HandOver } from "../change/delete/run.ts";
import type { Client } from "../kube/client.ts";
import { readKubeconfigs } from "../kube/config/files.ts";
import { newestRecord } from "../kube/helm/read.ts";
import { scrub } from "../kube/snapshot/shape.ts";
import { LastritesError } from "../model/errors.ts";
import { nameOfRelease, type HelmRelease } from "../model/helm.ts";
import type { Propagation } from "../model/marks.ts";
import type { ConnectionFlags } from "./connection.ts";
import { usage } from "./targets/spelling.ts";
import { printable } from "./terminal.ts";

/** kubectl's connection flags for which Helm has no equivalent. */
const UNTRANSLATABLE = [
  "cluster",
  "user",
  "username",
  "password",
  "asUid",
  "asUserExtra",
  "clientCertificate",
  "clientKey",
] as const;
/** Helm has no time-out that means "no limit". */
const NO_LIMIT_MS = 365 * 86_400_000;

interface HelmOptions extends ConnectionFlags {
  cascade: Propagation;
  /** 0 is no limit. */
  timeoutMs: number;
}

/** Throws if Helm cannot be run, or cannot be given this connection. Call it before anything is changed. */
export async function prepareHandOver(client: Client, release: HelmRelease, options: HelmOptions): Promise<HandOver> {
  const { args, env } = invocation(release, options);
  await promisify(execFile)("helm", ["version", "--short"], { env }).catch((error: NodeJS.ErrnoException) => {
    const problem = error.code === "ENOENT" ? "there is no helm on the PATH" : "helm version fails";
    throw new LastritesError(
      "NoHelm",
      `nothing was changed: ${problem}, and delete --release ends by running helm uninstall`,
    );
  });
  return {
    object: release.record,
    async changes() {
      const newest = await newestRecord(client, nameOfRelease(release));
      if (newest?.metadata.uid === release.record.uid) return [];
      return [
        {
          object: release.record,
          reason: newest ? "the release has a new revision" : "the release has been uninstalled",
        },
      ];
    },
    async run(signal) {
      const helm = spawn("helm", args, { env, signal, stdio: ["ignore", "pipe", "pipe"] });
      let last = "";
      for (const input of [helm.stdout, helm.stderr]) {
        createInterface({ input }).on("line", (line) => {
          if (!line.trim()) return;
          if (input === helm.stderr) last = scrub(line);
          process.stderr.write(`helm: ${printable(scrub(line))}\n`);
        });
      }
      const [code] = (await once(helm, "close")) as [number | null];
      if (code !== 0) throw new LastritesError("HelmFailed", `helm uninstall failed${last && `: ${last}`}`);
    },
  };
}

function invocation({ name, record }: HelmRelease, options: HelmOptions) {
  const untranslatable = UNTRANSLATABLE.find((flag) => options[flag]);
  if (untranslatable) {
    const flag = untranslatable.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    throw usage(`helm has nothing like --${flag}: put it in a kubeconfig context, and pass --context`);
  }
  const flags = {
    namespace: record.namespace,
    cascade: options.cascade === "Background" ? undefined : options.cascade.toLowerCase(),
    timeout: `${options.timeoutMs || NO_LIMIT_MS}ms`,
    kubeconfig: options.kubeconfig,
    // Named even if it is the current one, which somebody may switch while the earlier waves run.
    "kube-context": options.context || readKubeconfigs(options.kubeconfig, process.env).currentContext,
    "kube-apiserver": options.server,
    "kube-as-user": options.as,
    "kube-as-group": options.asGroup,
    "kube-ca-file": options.certificateAuthority,
    "kube-tls-server-name": options.tlsServerName,
    "kube-insecure-skip-tls-verify": options.insecureSkipTlsVerify ? "true" : undefined,
  };
  const words = Object.entries(flags).flatMap(([flag, values]) =>
    [values || []].flat().map((value) => `--${flag}=${value}`),
  );
  // These would send Helm to another cluster than the one that was planned on, or make it print the manifests.
  const inherited = Object.entries(process.env).filter(([key]) => !/^HELM_(KUBE|DEBUG$)/.test(key));
  // A token goes in the environment, where other users of the machine cannot see it.
  const own = { HELM_DRIVER: record.kind.toLowerCase(), HELM_KUBETOKEN: options.token };
  return { args: ["uninstall", ...words, "--", name], env: { ...Object.fromEntries(inherited), ...own } };
}
