// The floor: a bare loop of PATCHes, 16 at once. It watches nothing: standard input tells it what to write.
import { Agent, request } from "node:https";
import { createInterface } from "node:readline";

const { SERVER, CA, TOKEN, GROUP, NAMESPACE, FINALIZER } = process.env;
const agent = new Agent({ keepAlive: true, maxSockets: 16, ca: CA });
const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/merge-patch+json" };
const waiting = [];
let [next, running] = [0, 0];

function pump() {
  while (running < 16 && next < waiting.length) {
    const [verb, name] = waiting[next++].split(" ");
    running++;
    const url = `${SERVER}/apis/${GROUP}/v1/namespaces/${NAMESPACE}/apps/${name}`;
    request(url, { method: "PATCH", agent, headers }, (response) => {
      if (response.statusCode !== 200) throw new Error(`PATCH answered ${response.statusCode}`);
      response.resume().on("end", () => {
        running--;
        pump();
      });
    }).end(JSON.stringify({ metadata: { finalizers: verb === "add" ? [FINALIZER] : null } }));
  }
}

createInterface({ input: process.stdin }).on("line", (line) => {
  waiting.push(line);
  pump();
});
