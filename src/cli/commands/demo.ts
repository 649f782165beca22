import { Option, type Command } from "commander";
import { addPlaygroundFlags, startPlayground, type PlaygroundFlags } from "../demo/playground.ts";
import { acrossScopes } from "../demo/scenes/across-scopes.ts";
import { inUse } from "../demo/scenes/in-use.ts";
import { acrossClusters } from "../demo/scenes/mirror.ts";
import { orderedTeardown } from "../demo/scenes/ordered-teardown.ts";
import { explain, finish, preview } from "../demo/scenes/own-operator.ts";
import { Stage, type Props, type Scene } from "../demo/stage.ts";
import { Transcript } from "../demo/transcript.ts";

/** The acts play at the same time, since a namespace waits five seconds for its first sweep. */
const ACTS = [[inUse, orderedTeardown, acrossScopes], [preview, explain, finish], [acrossClusters]];
const SCENES = ACTS.flat();

export function define(command: Command): void {
  addPlaygroundFlags(command)
    .addOption(new Option("--as-example-operator").hideHelp())
    .action(async (flags: PlaygroundFlags & { asExampleOperator?: boolean }) => {
      await (flags.asExampleOperator ? (await import("example:monitoring-agent")).main() : tour(flags));
    });
}

async function tour(flags: PlaygroundFlags): Promise<void> {
  process.stderr.write("Starting a Kubernetes control plane on loopback. Your kubeconfig is not used.\n");
  const playground = await startPlayground(
    flags,
    SCENES.flatMap(({ definitions }) => definitions),
  );
  const owned: Parameters<Props["own"]>[0][] = [];
  try {
    const acts = ACTS.map((scenes) => {
      const transcript = new Transcript();
      const over = play(scenes, new Stage(playground.plane, transcript), { own: (thing) => owned.push(thing) });
      // A failure is reported when its turn comes.
      over.catch(() => {});
      return { transcript, over };
    });
    for (const { transcript, over } of acts) {
      transcript.show();
      await over;
    }
    const seconds = Math.round(process.uptime());
    process.stdout.write(
      `\nEvery outcome was checked against the server, in ${seconds} s. To try your own: lastrites sandbox\n`,
    );
  } finally {
    await Promise.allSettled(owned.map((thing) => thing.stop()));
    await playground.stop();
  }
}

async function play(scenes: Scene[], stage: Stage, props: Props): Promise<void> {
  const prepared = scenes.map((scene) => scene.prepare(stage, props));
  for (const preparation of prepared) preparation.catch(() => {});
  for (const [at, scene] of scenes.entries()) {
    const perform = await prepared[at]!;
    stage.title(`${SCENES.indexOf(scene) + 1}. ${scene.title}`);
    await perform();
  }
}
