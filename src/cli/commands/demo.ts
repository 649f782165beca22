import { Option, type Command } from "commander";
import { addLocalClusterFlags, startLocalCluster, type LocalClusterFlags } from "../demo/local-cluster.ts";
import { acrossScopes } from "../demo/scenes/across-scopes.ts";
import { inUse } from "../demo/scenes/in-use.ts";
import { acrossClusters } from "../demo/scenes/mirror.ts";
import { orderedTeardown } from "../demo/scenes/ordered-teardown.ts";
import { whyScene, deleteScene, planScene } from "../demo/scenes/own-operator.ts";
import { undoScene } from "../demo/scenes/undo.ts";
import { Presenter, type OnEnd, type Scene } from "../demo/presenter.ts";
import { DeferredOutput } from "../demo/deferred-output.ts";

/** The groups run at the same time, since a namespace waits five seconds for its first sweep. Their output is printed in order. */
const SCENE_GROUPS = [
  [undoScene],
  [inUse, orderedTeardown, acrossScopes],
  [planScene, whyScene, deleteScene],
  [acrossClusters],
];
const SCENES = SCENE_GROUPS.flat();

export function define(command: Command): void {
  addLocalClusterFlags(command)
    .addOption(new Option("--as-example-operator").hideHelp())
    .action(async (flags: LocalClusterFlags & { asExampleOperator?: boolean }) => {
      await (flags.asExampleOperator ? (await import("example:monitoring-agent")).main() : runDemo(flags));
    });
}

async function runDemo(flags: LocalClusterFlags): Promise<void> {
  process.stderr.write("Starting a Kubernetes control plane on loopback. Your kubeconfig is not used.\n");
  const cluster = await startLocalCluster(
    flags,
    SCENES.flatMap(({ definitions }) => definitions),
  );
  const stops: (() => Promise<void>)[] = [];
  try {
    const groups = SCENE_GROUPS.map((scenes) => {
      const output = new DeferredOutput();
      const finished = runScenes(scenes, new Presenter(cluster.plane, output), (stop) => stops.push(stop));
      // A failure is thrown below, after the output of the earlier groups.
      finished.catch(() => {});
      return { output, finished };
    });
    for (const { output, finished } of groups) {
      output.show();
      await finished;
    }
    const seconds = Math.round(process.uptime());
    process.stdout.write(
      `\nEvery outcome was checked against the server, in ${seconds} s. To try your own: lastrites sandbox\n`,
    );
  } finally {
    await Promise.allSettled(stops.map((stop) => stop()));
    await cluster.stop();
  }
}

async function runScenes(scenes: Scene[], presenter: Presenter, onEnd: OnEnd): Promise<void> {
  const prepared = scenes.map((scene) => scene.prepare(presenter, onEnd));
  for (const preparation of prepared) preparation.catch(() => {});
  for (const [at, scene] of scenes.entries()) {
    const run = await prepared[at]!;
    presenter.title(`${SCENES.indexOf(scene) + 1}. ${scene.title}`);
    await run();
  }
}
