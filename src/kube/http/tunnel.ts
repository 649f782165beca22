import { once } from "node:events";
import { request, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";

export interface Address {
  host: string;
  port: number;
}

/** Asks the proxy at the other end of `socket` to join it to `target`. */
export function tunnel(socket: Socket, proxy: URL, target: Address, signal: AbortSignal): Promise<void> {
  const user = decodeURIComponent(proxy.username);
  const password = decodeURIComponent(proxy.password);
  return proxy.protocol.startsWith("socks5")
    ? socks5(socket, target, user, password, signal)
    : httpConnect(socket, target, user, password, signal);
}

async function httpConnect(socket: Socket, target: Address, user: string, password: string, signal: AbortSignal) {
  const path = `${target.host.includes(":") ? `[${target.host}]` : target.host}:${target.port}`;
  const headers: Record<string, string> = { host: path, connection: "keep-alive" };
  if (user) headers["proxy-authorization"] = `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
  const asked = request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
  asked.on("error", () => socket.destroy());
  const [{ statusCode }] = (await once(asked, "connect", { signal })) as [IncomingMessage];
  if (statusCode === 407) throw new Error("the proxy wants a valid user name and password (HTTP 407)");
  if (statusCode !== 200) throw new Error(`the proxy refused to connect (HTTP ${statusCode})`);
}

/** RFC 1928, with RFC 1929 for the password. The proxy resolves the name, as it does for kubectl. */
async function socks5(socket: Socket, target: Address, user: string, password: string, signal: AbortSignal) {
  const counted = (text: string) => [Buffer.byteLength(text), ...Buffer.from(text)];
  const ask = (bytes: number[], replyLength: number) => {
    socket.write(Buffer.from(bytes));
    return read(socket, replyLength, signal);
  };

  const [version, method] = await ask(user ? [5, 2, 0, 2] : [5, 1, 0], 2);
  if (version !== 5) throw new Error("the proxy does not speak SOCKS5");
  const admitted = method === 2 ? (await ask([1, ...counted(user), ...counted(password)], 2))[1] === 0 : method === 0;
  if (!admitted) throw new Error("the proxy wants a valid user name and password");

  const reply = await ask([5, 1, 0, 3, ...counted(target.host), target.port >> 8, target.port & 0xff], 5);
  if (reply[1] !== 0) throw new Error(`the proxy refused to connect (SOCKS5 reply ${reply[1]})`);
  const restOfAddress = reply[3] === 1 ? 3 : reply[3] === 4 ? 15 : reply.readUInt8(4);
  await read(socket, restOfAddress + 2, signal);
}

async function read(socket: Socket, length: number, signal: AbortSignal): Promise<Buffer> {
  for (;;) {
    const bytes = socket.read(length) as Buffer | null;
    if (bytes?.length === length) return bytes;
    if (bytes || !socket.readable) throw new Error("the proxy closed the connection");
    await Promise.race([once(socket, "readable", { signal }), once(socket, "close", { signal })]);
  }
}
