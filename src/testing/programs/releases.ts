import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { chmod, mkdir, rename } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { type Dispatcher, EnvHttpProxyAgent, interceptors, request } from "undici";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { type InstallContext, run } from "./install-context.ts";

export interface DownloadSites {
  kubernetes: string;
  etcd: string;
  helm: string;
}

export const officialSites: DownloadSites = {
  kubernetes: "https://dl.k8s.io/release",
  etcd: "https://github.com/etcd-io/etcd/releases/download",
  helm: "https://get.helm.sh",
};

const ETCD = "v3.6.4";
const HELM = "v4.2.0";
const GO_ARCH: Record<string, string> = { x64: "amd64", ppc64: "ppc64le" };

interface Download {
  program: string;
  url: string;
  checksums: string;
  /** The program's path, if `url` is an archive. */
  member?: string;
}

export function downloadsOf(sites: DownloadSites, version: string, nodeArch: string): Download[] {
  const arch = GO_ARCH[nodeArch] ?? nodeArch;
  const etcd = `etcd-${ETCD}-linux-${arch}`;
  const helm = `${sites.helm}/helm-${HELM}-linux-${arch}.tar.gz`;
  return [
    ...["kube-apiserver", "kube-controller-manager", "kubectl"].map((program) => {
      const url = `${sites.kubernetes}/v${version}/bin/linux/${arch}/${program}`;
      return { program, url, checksums: `${url}.sha256` };
    }),
    {
      program: "etcd",
      url: `${sites.etcd}/${ETCD}/${etcd}.tar.gz`,
      checksums: `${sites.etcd}/${ETCD}/SHA256SUMS`,
      member: `${etcd}/etcd`,
    },
    { program: "helm", url: helm, checksums: `${helm}.sha256sum`, member: `linux-${arch}/helm` },
  ];
}

/** Downloads the official releases. Nothing is unpacked or made executable before its checksum has matched. */
export async function installReleases(
  sites: DownloadSites,
  arch: string,
  prefix: string,
  context: InstallContext,
): Promise<void> {
  const { env, workspace } = context;
  const agent = new EnvHttpProxyAgent({
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? "",
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? "",
    noProxy: env.no_proxy ?? env.NO_PROXY ?? "",
  });
  const dispatcher = agent.compose(interceptors.redirect({ maxRedirections: 5 }));
  await mkdir(join(prefix, "bin"), { recursive: true });
  try {
    for (const release of downloadsOf(sites, context.version, arch)) {
      const { program, url, member } = release;
      const file = join(workspace.dir, basename(url));
      await download(release, file, dispatcher, context.onProgress).catch((cause: unknown) => {
        throw new LastritesError("InstallFailed", `Downloading ${url} failed: ${messageOf(cause)}`, { cause });
      });
      if (member) await run(context, "tar", ["-xzof", file, "-C", workspace.dir, member]);
      const installed = join(prefix, "bin", program);
      await rename(member ? join(workspace.dir, member) : file, installed);
      await chmod(installed, 0o755);
    }
  } finally {
    await agent.destroy();
  }
}

async function download(
  release: Download,
  file: string,
  dispatcher: Dispatcher,
  onProgress: InstallContext["onProgress"],
) {
  const get = async (url: string) => {
    const reply = await request(url, { dispatcher, headersTimeout: 60_000, bodyTimeout: 60_000 });
    if (reply.statusCode === 200) return reply;
    await reply.body.dump();
    throw new Error(`${basename(url)} gave HTTP ${reply.statusCode}`);
  };
  onProgress(`Downloading ${release.url}`);
  const expected = checksumOf(basename(release.url), await (await get(release.checksums)).body.text());
  const { body, headers } = await get(release.url);
  const megabytes = (bytes: number) => Math.round(bytes / 1e6);
  const total = headers["content-length"] ? ` of ${megabytes(Number(headers["content-length"]))}` : "";
  const hash = createHash("sha256");
  let received = 0;
  const ticker = setInterval(() => onProgress(`  ${megabytes(received)}${total} MB`), 3000);
  async function* hashing(chunks: AsyncIterable<Buffer>) {
    for await (const chunk of chunks) {
      hash.update(chunk);
      received += chunk.length;
      yield chunk;
    }
  }
  await pipeline(body, hashing, createWriteStream(file)).finally(() => clearInterval(ticker));
  const actual = hash.digest("hex");
  if (actual !== expected) throw new Error(`its SHA-256 checksum is ${actual}, but its makers publish ${expected}`);
}

/** Reads `sha256sum`'s output, or a checksum alone. */
function checksumOf(name: string, text: string): string {
  for (const [, checksum = "", file = name] of text.matchAll(/^([0-9a-f]{64})(?: +\*?(\S+))?\s*$/gm)) {
    if (file === name) return checksum;
  }
  throw new Error("no checksum is published for it");
}
