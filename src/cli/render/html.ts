import { createHash } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
// The package's exports leave out its build for browsers.
import dagre from "../../../node_modules/@dagrejs/dagre/dist/dagre.min.js" with { type: "text" };
import dagreLicence from "../../../node_modules/@dagrejs/dagre/dist/dagre.min.js.LEGAL.txt" with { type: "text" };
import { printable } from "../terminal.ts";
import draw from "./page/draw.browser.js" with { type: "text" };
import page from "./page/page.browser.js" with { type: "text" };
import style from "./page/page.css" with { type: "text" };
import view from "./page/view.browser.js" with { type: "text" };
import { drawingOf, type Picture } from "./picture.ts";

const escape = (text: string) => text.replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);
const digest = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** One page that needs no other file. Its policy lets it run its own script alone, and fetch nothing. */
export function renderHtml(picture: Picture, report: string, unread: readonly string[]): string {
  const layout = dagre.replace(/^\/\/# sourceMappingURL=.*$/m, "");
  // A browser hashes the text after it has made all line ends alike.
  const [script = "", css = ""] = [
    [dagreLicence, layout, ...[view, draw, page].map((part) => `{\n${part}}`)].join("\n"),
    style,
  ].map((text) => text.replace(/\r\n?/g, "\n"));
  const data = JSON.stringify(drawingOf(picture), (_, value: unknown) =>
    typeof value === "string" ? printable(value) : value,
  );
  const title = escape(printable(picture.title));
  const gaps = unread.map((line) => `<li>${escape(printable(line))}</li>`).join("");
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${digest(script)}; style-src ${digest(css)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${css}</style>
</head>
<body>
<header><h1>${title}</h1><div id="states"></div></header>
${gaps && `<details class="warn"><summary>Some things could not be read, so this may be incomplete</summary><ul>${gaps}</ul></details>`}
<details id="report"><summary>The report as text</summary><pre>${escape(stripVTControlCharacters(report))}</pre></details>
<nav>
<input id="search" type="search" placeholder="Search names, kinds and notes" aria-label="Search">
<button id="smaller" aria-label="Zoom out">−</button><button id="larger" aria-label="Zoom in">+</button>
<button id="fit">Fit</button><button id="reset">Reset</button>
<span id="status" role="status"></span><noscript>The graph needs JavaScript.</noscript>
</nav>
<main>
<div id="canvas"><svg id="graph"><marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto"><path d="M0,0L8,4L0,8z"/></marker><g></g></svg></div>
<aside id="side"></aside>
</main>
<script id="data" type="application/json">${data.replaceAll("<", "\\u003c")}</script>
<script>${script}</script>
</body>
</html>
`;
}
