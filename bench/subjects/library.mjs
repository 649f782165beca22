import { Manager } from "lastrites";

const { GROUP, FINALIZER } = process.env;
const manager = new Manager({ name: "bench" });
manager.control({ apiVersion: `${GROUP}/v1`, kind: "App" }, { finalizer: FINALIZER, cleanup() {} });
await manager.run(new AbortController().signal);
