import { availableParallelism, devNull } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import "./scripts/catalog.mjs";
import { PATIENCE_MS } from "./test/support/wait-for.ts";

const source = (path: string) => fileURLToPath(new URL(`src/${path}`, import.meta.url));

/** With no timings from an earlier run, vitest starts large files first. These are small and slow, and would end last. */
const SLOW_FILE =
  /\/test\/(chaos|mirror\/mirror|undo\/trials|library\/why|(.*\/)?(differential|argo-cd)\/.*)\.test\.ts$/;

class SlowFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (SLOW_FILE.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  plugins: [
    {
      name: "yaml-as-text",
      transform: (text, id) =>
        id.endsWith(".yaml") ? { code: `export default ${JSON.stringify(text)}`, map: null } : null,
    },
  ],
  resolve: {
    alias: [
      { find: /^lastrites$/, replacement: source("index.ts") },
      { find: /^lastrites\/inspect$/, replacement: source("inspect/index.ts") },
      { find: /^lastrites\/testing$/, replacement: source("testing/index.ts") },
    ],
  },
  test: {
    // No test may find the developer's own cluster, nor the one that CI runs in.
    env: { KUBECONFIG: devNull, KUBERNETES_SERVICE_HOST: "", KUBERNETES_SERVICE_PORT: "", KUBERNETES_MASTER: "" },
    // Cluster tests often wait, for example 5 s for a namespace's first sweep, so there are more workers than cores.
    maxWorkers: Math.min(availableParallelism() + 2, 6),
    sequence: { sequencer: SlowFilesFirst },
    // A worker keeps its modules from file to file, and with them its control planes.
    isolate: false,
    unstubEnvs: true,
    projects: [
      { extends: true, test: { name: "unit", include: ["{src,chaos}/**/*.test.ts"], testTimeout: PATIENCE_MS } },
      {
        extends: true,
        test: {
          name: "cluster",
          include: ["test/**/*.test.ts"],
          globalSetup: "test/support/global-setup.ts",
          testTimeout: 600_000,
          hookTimeout: 600_000,
          // More at once only makes each slower, until waits time out.
          maxConcurrency: 12,
          expect: { poll: { timeout: PATIENCE_MS, interval: 100 } },
        },
      },
    ],
  },
});
