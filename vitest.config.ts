import { availableParallelism, devNull } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import "./scripts/catalog.mjs";

const source = (path: string) => fileURLToPath(new URL(`src/${path}`, import.meta.url));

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
      { find: /^lastrites\/testing$/, replacement: source("testing/index.ts") },
    ],
  },
  test: {
    // No test may find the developer's own cluster, nor the one that CI runs in.
    env: { KUBECONFIG: devNull, KUBERNETES_SERVICE_HOST: "", KUBERNETES_SERVICE_PORT: "", KUBERNETES_MASTER: "" },
    // Cluster tests mostly wait, so there is one worker more than there are cores. Each has its own control plane.
    maxWorkers: Math.min(availableParallelism() + 1, 6),
    // Importing the sources afresh for each file would take a tenth of the time.
    isolate: false,
    unstubEnvs: true,
    projects: [
      { extends: true, test: { name: "unit", include: ["{src,chaos}/**/*.test.ts"], testTimeout: 60_000 } },
      {
        extends: true,
        test: {
          name: "cluster",
          include: ["test/**/*.test.ts"],
          globalSetup: "test/support/global-setup.ts",
          testTimeout: 180_000,
          hookTimeout: 400_000,
          // More at once only makes each slower, until waits time out.
          maxConcurrency: 12,
          expect: { poll: { timeout: 60_000, interval: 100 } },
        },
      },
    ],
  },
});
