import { BlockList, isIP } from "node:net";
import { addressOf } from "../url.ts";
import { invalidKubeconfig, type Environment } from "./kubeconfig.ts";

const SCHEMES = ["http:", "https:", "socks5:", "socks5h:"];

/** The proxy for `server`: the kubeconfig's, else the environment's by Go's rules. */
export function proxyFor(server: URL, configured: string | undefined, env: Environment): string | undefined {
  if (configured) return checked(configured, "proxy-url");
  const variable = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const proxy = env[variable] || env[variable.toLowerCase()];
  if (!proxy) return undefined;
  const { host, port } = addressOf(server);
  if (host === "localhost") return undefined;
  const exempt = `127.0.0.0/8,::1,${env.NO_PROXY || env.no_proxy || ""}`.toLowerCase().split(",");
  if (exempt.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return checked(proxy.includes("://") ? proxy : `http://${proxy}`, variable);
}

function checked(proxy: string, setting: string): string {
  const url = URL.canParse(proxy) ? new URL(proxy) : undefined;
  if (url?.hostname && SCHEMES.includes(url.protocol)) return proxy;
  // The error leaves out the URL, which can hold a password.
  throw invalidKubeconfig(`${setting} must be an http://, https:// or socks5:// URL`);
}

function covers(entry: string, host: string, port: number): boolean {
  if (entry === "*") return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return within(host, network, Number(bits));
  const [, bracketed, plain, onlyPort] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(entry) ?? [];
  if (onlyPort && Number(onlyPort) !== port) return false;
  const name = bracketed ?? plain ?? entry;
  if (isIP(name)) return within(host, name);
  if (!name || isIP(host)) return false;
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function within(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const [family, width] = version === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (version === 0 || isIP(host) !== version || (bits ?? 0) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, bits ?? width, family);
  return list.check(host, family);
}
