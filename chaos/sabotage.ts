import { readFile } from "node:fs/promises";
import type { Plugin } from "esbuild";
import { bundle } from "../scripts/bundle.mjs";

/** Ways to break a law, each a change to one source file as it is bundled. The product has no switch for any. */
export const SABOTAGE = {
  "trust-the-cache": {
    file: /lifecycle.rules.session\.ts$/,
    from: /confirm: \(target\) => .*/,
    to: "confirm: async () => ({ view: this.cache, latest: (target) => target, goodUntil: Infinity }),",
  },
  "ignore-keep-marks": { file: /model.rules.judge\.ts$/, from: /keepMark\(dependent\) !== undefined/, to: "false" },
  "take-rivals-finalizers": {
    file: /kube.finalizers\.ts$/,
    from: /if \(!remove\.includes\(value\)\)/,
    to: 'if (!remove.includes(value) && !value.startsWith("rival."))',
  },
  "miss-what-frees-a-target": {
    file: /lifecycle.rules.cache\.ts$/,
    from: /concern\(\[\.\.\.old, \.\.\.now\]\)/,
    to: "concern(now)",
  },
};

export type Sabotage = keyof typeof SABOTAGE;

export async function bundleSabotaged(outfile: string, names: Sabotage[]): Promise<string> {
  const missed = new Set(names);
  const setup: Plugin["setup"] = (build) => {
    for (const name of names) {
      const { file, from, to } = SABOTAGE[name];
      build.onLoad({ filter: file }, async ({ path }) => {
        const source = await readFile(path, "utf8");
        if (from.test(source)) missed.delete(name);
        return { contents: source.replace(from, to), loader: "ts" };
      });
    }
  };
  await bundle(outfile, [{ name: "sabotage", setup }]);
  if (missed.size > 0) throw new Error(`The source has changed, and ${[...missed].join(", ")} no longer applies to it`);
  return outfile;
}
