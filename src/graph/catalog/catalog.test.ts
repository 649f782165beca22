import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { readProfiles } from "../../kube/manifests/profiles.ts";
import { groupBy } from "../../model/graph.ts";
import { catalog } from "./index.ts";

const folder = fileURLToPath(new URL(".", import.meta.url));
const files = readdirSync(folder).filter((file) => file.endsWith(".yaml"));

test("the compiled catalog is what a user's loader makes of its files", async () => {
  expect(catalog()).toEqual(await readProfiles([folder]));
});

test.each(files)("%s is about one project, and says what it was checked against", async (file) => {
  const specs = (await readProfiles([folder + file])).map(({ spec }) => spec);
  expect(new Set(specs.map(({ source }) => source?.project)).size).toBe(1);
  for (const { source, controller, finalizer, forcing } of specs) {
    expect(source).toMatchObject({ repository: expect.stringContaining("/"), commit: expect.any(String) });
    expect(source.files.length).toBeGreaterThan(0);
    expect(controller).toBeDefined();
    expect(Boolean(forcing)).toBe(Boolean(finalizer));
  }
});

test("the table in the docs says what the catalog does", async () => {
  const distinct = (values) => [...new Set(values)].join(", ");
  const rows = [...groupBy(catalog(), ({ spec }) => spec.source.project)].map(([project, profiles]) => {
    const specs = profiles.map(({ spec }) => spec);
    const kinds = distinct(
      specs.flatMap(({ target }) => target.kind).map((kind) => (kind.includes("*") ? `\`${kind}\`` : kind)),
    );
    const sources = distinct(specs.map(({ source }) => `${source.repository}@${source.commit}`));
    const doubted = specs.filter(({ unconfirmed }) => unconfirmed).length;
    const run = profiles.filter(({ spec }) => spec.source.checked === "Run").map(({ metadata }) => metadata.name);
    const checked =
      run.length === 0 ? "Read" : run.length === specs.length ? "Run" : `Run: ${run.join(", ")}. Read: the rest`;
    return `| ${project} | ${kinds} | ${checked} | ${sources} | ${doubted} of ${specs.length} |\n`;
  });
  const head =
    "| Project | Kinds | Checked | Source | Profiles with unconfirmed parts |\n| --- | --- | --- | --- | --- |\n";
  const page = fileURLToPath(new URL("../../../docs/reference/profiles.md", import.meta.url));
  const text = readFileSync(page, "utf8").replace(
    /(?<=<!-- catalog -->\n)[^]*(?=<!-- \/catalog -->)/,
    `\n${head}${rows.join("")}\n`,
  );
  await expect(text).toMatchFileSnapshot(page);
});
