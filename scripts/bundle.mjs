import { build } from "esbuild";
import { fileURLToPath } from "node:url";

/** Bundles the command line, operator included, into one file that needs nothing but Node. Gives its inputs. */
export async function bundle(outfile) {
  const { metafile } = await build({
    entryPoints: [fileURLToPath(new URL("../src/cli/main.ts", import.meta.url))],
    outfile,
    bundle: true,
    minify: true,
    platform: "node",
    target: "node20",
    format: "cjs",
    loader: { ".yaml": "text" },
    banner: { js: "#!/usr/bin/env node" },
    logLevel: "warning",
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}
