// Finds the links in Markdown files, and the mentions of manual pages in other files, that lead nowhere.
import fs from "node:fs";
import path from "node:path";

const withoutCodeBlocks = (markdown) => markdown.replace(/^ *(`{3,})[^]*?^ *\1$/gm, "");

/** The anchors that GitHub gives a page's headings. A repeated heading gets a number. */
function anchorsOf(markdown) {
  const anchors = new Set();
  for (const [, heading] of withoutCodeBlocks(markdown).matchAll(/^#+ (.*)$/gm)) {
    const slug = heading
      .replace(/\]\([^)]*\)/g, "")
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-");
    let anchor = slug;
    for (let n = 1; anchors.has(anchor); n++) anchor = `${slug}-${n}`;
    anchors.add(anchor);
  }
  return anchors;
}

function relativeLinks(markdown) {
  const prose = withoutCodeBlocks(markdown).replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(/\]\(([^)\s]+)\)|\b(?:src|href)="([^"]+)"/g)]
    .map(([, link, attribute]) => link ?? attribute)
    .filter((link) => !/^[a-z]+:/.test(link));
}

const manualPaths = (text) => text.match(/(?<![\w-]\/)\bdocs\/(?:[\w-]+\/)?[\w-]+\.md(?:#[\w-]+)?/g) ?? [];

/**
 * Returns "FILE: LINK" for each link whose file or heading is missing.
 * @param {string} root The folder that holds `docs`.
 * @param {string[]} files Paths relative to `root`.
 */
export function brokenLinks(root, files) {
  const read = (file) => fs.readFileSync(path.join(root, file), "utf8");
  const resolves = (link) => {
    const [file, anchor] = link.split("#");
    if (!fs.existsSync(path.join(root, file))) return false;
    return anchor === undefined || anchorsOf(read(file)).has(anchor);
  };
  return files.flatMap((file) => {
    const links = file.endsWith(".md")
      ? relativeLinks(read(file)).map((link) => (link.startsWith("#") ? file + link : path.join(file, "..", link)))
      : manualPaths(read(file));
    return links.filter((link) => !resolves(link)).map((link) => `${file}: ${link}`);
  });
}
