import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { readProfiles } from "../../kube/manifests/profiles.ts";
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
