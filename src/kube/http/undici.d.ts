// undici's index also loads fetch, WebSocket, caches and mocks, which would double the start-up time of a command.
declare module "undici/lib/dispatcher/client.js" {
  export { Client as default } from "undici";
}
