import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { brokenLinks } from "../../scripts/links.mjs";

const filesIn = (folder: string) =>
  fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name));

test("every relative link, and every manual page that the code names, leads to a file and a heading", () => {
  const files = ["bench", "chaos", "charts", "docs", "examples", "scripts", "src", "test"]
    .flatMap(filesIn)
    // The catalog cites the files of other projects, and the test below names missing pages on purpose.
    .filter((file) => !/^src\/graph\/catalog\/(.*\.yaml|compiled\.ts)$|node_modules|links\.test\.ts$/.test(file));
  expect(brokenLinks(".", ["README.md", ".oxlintrc.json", "Dockerfile", ...files])).toEqual([]);
});

test("a missing file, heading or picture is reported, and code is not taken for a link or a heading", () => {
  const root = fs.mkdtempSync(path.join(tmpdir(), "links-"));
  onTestFinished(() => fs.rmSync(root, { recursive: true }));
  const files = {
    "docs/a.md":
      "# The `--flag`, explained\n## Twice\n## Twice\n```sh\n# comment\nx[0](y)\n```\n`a[0](b)` [up](#twice-1)",
    "README.md": '[a](docs/a.md#the---flag-explained) [b](docs/a.md#comment) [c](docs/c.md) <img src="d.svg">',
    "main.ts": "// See docs/a.md#twice, docs/e.md and https://example.com/docs/f.md.",
  };
  fs.mkdirSync(path.join(root, "docs"));
  for (const [file, text] of Object.entries(files)) fs.writeFileSync(path.join(root, file), text);
  expect(brokenLinks(root, Object.keys(files))).toEqual([
    "README.md: docs/a.md#comment",
    "README.md: docs/c.md",
    "README.md: d.svg",
    "main.ts: docs/e.md",
  ]);
});
