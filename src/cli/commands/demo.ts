import type { Command } from "commander";
import { addPlaygroundFlags, startPlayground, type PlaygroundFlags } from "../demo/playground.ts";
import { acrossScopes } from "../demo/scenes/across-scopes.ts";
import { inUse } from "../demo/scenes/in-use.ts";
import { orderedTeardown } from "../demo/scenes/ordered-teardown.ts";
import { Stage } from "../demo/stage.ts";

const SCENES = [inUse, orderedTeardown, acrossScopes];

export function define(command: Command): void {
  addPlaygroundFlags(command).action(async (flags: PlaygroundFlags) => {
    process.stderr.write("Starting a Kubernetes control plane on loopback. Your kubeconfig is not used.\n");
    const playground = await startPlayground(
      flags,
      SCENES.flatMap(({ definitions }) => definitions),
    );
    try {
      const stage = new Stage(playground.plane);
      const prepared = SCENES.map((scene) => scene.prepare(stage));
      // A failed preparation is reported when its scene's turn comes.
      for (const preparation of prepared) preparation.catch(() => {});
      for (const [at, { title }] of SCENES.entries()) {
        const play = await prepared[at]!;
        stage.title(`${at + 1}. ${title}`);
        await play();
      }
      stage.say(
        `Every outcome was checked against the server, in ${Math.round(process.uptime())} s. To try your own: lastrites sandbox`,
      );
    } finally {
      await playground.stop();
    }
  });
}
