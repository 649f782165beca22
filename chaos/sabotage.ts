import { readFile } from "node:fs/promises";
import type { Plugin } from "esbuild";
import { bundle } from "../scripts/bundle.mjs";

const RETAIN_JUDGE = /model.protection.retain\.ts$/;

/** Ways to break a law, each a change to one source file as it is bundled. The product has no switch for any. */
export const SABOTAGE = {
  "trust-the-cache": {
    file: /lifecycle.rules.session\.ts$/,
    from: /return this\.context\.queue\.park\(this\.#batcher.*/,
    to: "return Promise.resolve({ view: this.cache, latest: (target) => target, goodUntil: Infinity });",
  },
  "ignore-keep-marks": { file: /model.rules.judge\.ts$/, from: /keepMark\(dependent\) !== undefined/, to: "false" },
  "cascade-for-any-delete": {
    file: /model.rules.judge\.ts$/,
    from: /const gap = whyNotInForce\(.*/,
    to: "const gap = undefined;",
  },
  "share-only-with-live-targets": {
    file: /model.rules.judge\.ts$/,
    from: /return reached instanceof Unknown \? reached : !reached;/,
    to: "return false;",
  },
  "let-any-oversized-target-hold": { file: /model.rules.judge\.ts$/, from: /term !== ANY_TERM \|\|/, to: "true ||" },
  "skip-misspelt-kinds": { file: /model.rules.view\.ts$/, from: /kind\.namespaced !== undefined \|\|/, to: "true ||" },
  "keep-to-the-written-version": {
    file: /lifecycle.rules.served\.ts$/,
    from: /resource\.apiVersion === kind\.apiVersion/,
    to: "true",
  },
  "take-rivals-finalizers": {
    file: /kube.finalizers\.ts$/,
    from: /if \(!remove\.includes\(value\)\)/,
    to: 'if (!remove.includes(value) && !value.startsWith("rival."))',
  },
  "miss-what-frees-a-target": {
    file: /lifecycle.rules.cache\.ts$/,
    from: /const indexed = \[\.\.\.old, \.\.\.now\]/,
    to: "const indexed = now",
  },
  "leave-crds-unprotected": {
    file: /graph.protection.cover\.ts$/,
    from: /if \(isTerminating\(taker\.object\)/,
    to: 'if (taker.object.kind === "CustomResourceDefinition" || isTerminating(taker.object)',
  },
  "reclaim-at-once": { file: RETAIN_JUDGE, from: /Math\.min\(\.\.\.clocks\) < dueAt/, to: "false" },
  "reclaim-under-a-terminating-claim": { file: RETAIN_JUDGE, from: /\.every\(isLive\)/, to: ".every(Boolean)" },
  "reclaim-a-rebound-volume": { file: RETAIN_JUDGE, from: /boundTo !== record\.claim/, to: "false" },
};

export type Sabotage = keyof typeof SABOTAGE;

export async function bundleSabotaged(outfile: string, names: Sabotage[]): Promise<string> {
  const missed = new Set(names);
  const setup: Plugin["setup"] = (build) => {
    build.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const here = names.filter((name) => SABOTAGE[name].file.test(path));
      if (here.length === 0) return undefined;
      let contents = await readFile(path, "utf8");
      for (const name of here) {
        const { from, to } = SABOTAGE[name];
        if (from.test(contents)) missed.delete(name);
        contents = contents.replace(from, to);
      }
      return { contents, loader: "ts" };
    });
  };
  await bundle(outfile, [{ name: "sabotage", setup }]);
  if (missed.size > 0) throw new Error(`The source has changed, and ${[...missed].join(", ")} no longer applies to it`);
  return outfile;
}
