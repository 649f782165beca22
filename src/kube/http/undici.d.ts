// undici's index also loads fetch, WebSocket, caches and mocks, which would double the start-up time of a command.
declare module "undici/lib/dispatcher/client.js" {
  export { Client as default } from "undici";
}
declare module "undici/lib/core/connect.js" {
  export { buildConnector as default } from "undici";
}
declare module "undici/lib/core/socks5-client.js" {
  import { EventEmitter } from "node:events";
  import type { Socket } from "node:net";
  export class Socks5Client extends EventEmitter {
    constructor(socket: Socket, login: { username: string; password: string });
    handshake(): void;
    connect(host: string, port: number): void;
  }
}
