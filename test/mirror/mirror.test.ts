// One file, so that all of these share two control planes. The suites take turns: each test runs an operator and two
// proxies in this process, and too many at once starve one another on a busy machine.
import { beforeAll, vi } from "vitest";
import { usePair } from "./pair.ts";
import "./copies.ts";
import "./teardown.ts";
import "./kinds.ts";
import "./move-over.ts";
// These two run together, since the first mostly waits for a silent hub to be noticed.
import "./hubs.ts";
import "./edges.ts";

beforeAll(() => vi.setConfig({ maxConcurrency: 6 }));
usePair();
