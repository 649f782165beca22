// The proxies that a kubeconfig can name. Whatever they are asked for, they connect to one port on loopback.
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import type { Duplex } from "node:stream";
import { createServer as createTlsServer, type TlsOptions } from "node:tls";

export const LOGIN = { user: "me", password: "p@ss" };

async function listen(server: Server, asked: string[]) {
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, asked, stop: () => void server.close() };
}

function join(client: Duplex, port: number) {
  const upstream = connect(port, "127.0.0.1");
  for (const socket of [client, upstream]) {
    socket.on("error", () => {}).on("close", () => [client, upstream].forEach((end) => end.destroy()));
  }
  client.pipe(upstream).pipe(client);
}

export function startHttpProxy(port: number, server: Server = createHttpServer()) {
  const asked: string[] = [];
  server.on("connect", (request, client) => {
    if (request.headers["proxy-authorization"] !== `Basic ${btoa(`${LOGIN.user}:${LOGIN.password}`)}`) {
      return void client.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    }
    asked.push(request.url);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    join(client, port);
  });
  return listen(server, asked);
}

export function startSocksProxy(port: number) {
  const asked: string[] = [];
  const server = createServer((client) => {
    const next = async () => (await once(client, "data"))[0] as Buffer;
    const serve = async () => {
      await next();
      client.write(Buffer.from([5, 2]));
      if (!(await next()).toString().endsWith(LOGIN.password)) return void client.end(Buffer.from([1, 1]));
      client.write(Buffer.from([1, 0]));
      const request = await next();
      asked.push(`${request.subarray(5, -2).toString()}:${request.readUInt16BE(request.length - 2)}`);
      client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      join(client, port);
    };
    client.on("error", () => {});
    serve().catch(() => client.destroy());
  });
  return listen(server, asked);
}

/** Ends TLS with this certificate in front of a plain HTTP port, as a load balancer would. */
export function startTlsFront(port: number, certificate: TlsOptions) {
  return listen(
    createTlsServer(certificate, (client) => join(client, port)),
    [],
  );
}
