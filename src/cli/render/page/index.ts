// The page of `-o html`: first the answer, which needs no script (answer.ts), and then the graph. The `*.browser.js`
// files run in the browser, on the data of data.ts.
import { createHash } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
// The package's exports leave out its build for browsers.
import dagre from "../../../../node_modules/@dagrejs/dagre/dist/dagre.min.js" with { type: "text" };
import dagreLicence from "../../../../node_modules/@dagrejs/dagre/dist/dagre.min.js.LEGAL.txt" with { type: "text" };
import { count } from "../../../model/words.ts";
import type { Summary } from "../../summary/index.ts";
import { failedOnText } from "../gates.ts";
import type { Picture } from "../picture.ts";
import { answer, copyable, lossWarning, sequence } from "./answer.ts";
import copy from "./copy.browser.js" with { type: "text" };
import { pageData } from "./data.ts";
import dom from "./dom.browser.js" with { type: "text" };
import draw from "./draw.browser.js" with { type: "text" };
import { escaped, markup, type Markup } from "./markup.ts";
import page from "./page.browser.js" with { type: "text" };
import style from "./page.css" with { type: "text" };
import panel from "./panel.browser.js" with { type: "text" };
import search from "./search.browser.js" with { type: "text" };
import view from "./view.browser.js" with { type: "text" };

const digest = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
const inBlock = (source: string) => `{\n${source}}`;

/** The script shows the graph, and enables the counts as filters. */
function graphSection({ counts }: Summary): Markup {
  const chips = counts.map(
    ({ label, tone, objects }) =>
      markup`<button class="${tone}" disabled>${count(objects.length, label, label)}</button>`,
  );
  return markup`<section id="graph-section">
<div class="tools"><h2>The graph</h2><div id="counts" role="toolbar" aria-label="List the objects in one state">${chips}</div></div>
<noscript>The graph needs JavaScript. The rest of this page does not.</noscript>
<div id="explorer" hidden>
<input id="search" type="search" placeholder="Search, such as cm/name" aria-label="Search" spellcheck="false" autocapitalize="off">
<div id="panel"></div>
<div id="canvas"><svg id="graph" role="group" aria-label="The graph. Arrow keys move, Enter selects, plus and minus open and close."><marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto"><path d="M0,0L8,4L0,8z"/></marker><g></g></svg></div>
<div id="zoom" role="toolbar" aria-label="Zoom"><span id="status" role="status"></span>
<button id="smaller" aria-label="Zoom out">−</button><button id="larger" aria-label="Zoom in" tabindex="-1">+</button>
<button id="fit" tabindex="-1">Fit</button><button id="reset" tabindex="-1">Reset</button></div>
</div>
</section>`;
}

/** One page that needs no other file. Its policy lets it run its own script alone, and fetch nothing. */
export function renderHtml(picture: Picture, question: string, reportText: string): string {
  const { summary } = picture;
  const { verdict, context, tone, about } = summary;
  const failure = stripVTControlCharacters(failedOnText(picture.failedOn));
  const hasGraph = picture.edges.length > 0 || picture.roots.length > 1;
  const layout = dagre.replace(/^\/\/# sourceMappingURL=.*$/m, "");
  const graphScripts = hasGraph ? [dagreLicence, layout, ...[view, draw, search, panel, page].map(inBlock)] : [];
  // A browser hashes the text after it has made all line ends alike.
  const [script = "", css = ""] = [[inBlock(dom), inBlock(copy), ...graphScripts].join("\n"), style].map((text) =>
    text.replace(/\r\n?/g, "\n"),
  );
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${digest(script)}; style-src ${digest(css)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${verdict}${context && ` · ${context}`}</title>
<style>${{ source: css }}</style>
</head>
<body>
${hasGraph && markup`<a id="skip" href="#search" hidden>Skip to the graph</a>`}
<header class="${failure ? "bad" : tone}">
<p class="source"><b>${question}</b> · ${context}</p>
<h1>${verdict}</h1>
${about && markup`<p>${about}</p>`}
${failure && markup`<p><b>${failure}</b></p>`}
${lossWarning(summary)}
</header>
<main>
${answer(summary)}
${hasGraph && graphSection(summary)}
${summary.sequences.map((one) => sequence(one, summary))}
<details id="report"><summary>The report as text</summary>${copyable(markup`<pre>${escaped(stripVTControlCharacters(reportText))}</pre>`)}</details>
</main>
<script id="data" type="application/json">${{ source: pageData(picture) }}</script>
<script>${{ source: script }}</script>
</body>
</html>
`.source;
}
