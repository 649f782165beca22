import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratch } from "../support/index.ts";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

let browser;
let renderHtml;
let pages = 0;

beforeAll(async () => {
  if (!executablePath) throw new Error("These tests need chromium on PATH.");
  // The page's parts become text only in a bundle.
  const outfile = join(scratch().dir, "html.cjs");
  await build({ entryPoints: ["src/cli/render/html.ts"], outfile, bundle: true, minify: true, platform: "node" });
  ({ renderHtml } = createRequire(import.meta.url)(outfile));
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  browser = await chromium.launch({ executablePath, args });
});
afterAll(() => browser?.close());

async function open(picture, report = "", unread = []) {
  const url = pathToFileURL(scratch().write(`page-${pages++}.html`, renderHtml(picture, report, unread))).href;
  const page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("dialog", (dialog) => void trouble.push(`dialog ${dialog.message()}`));
  page.on("request", (request) => {
    if (request.url() !== url) trouble.push(`fetched ${request.url()}`);
  });
  await page.goto(url);
  return { page, trouble, names: () => page.locator(".box .name").allTextContents() };
}

const ref = (kind, name) => ({ apiVersion: "v1", kind, name });
const node = (kind, name, state = "deleted", notes = []) => ({ ref: ref(kind, name), state, notes });
const edge = (from, to, label = "owns") => ({ from: from.ref, to: to.ref, label });
const many = (length, make) => Array.from({ length }, (_, index) => make(index));

test("collapses and expands, by mouse and by keyboard, and shows a node's notes", async () => {
  const nodes = [
    node("Deployment", "web"),
    node("ReplicaSet", "web-1"),
    node("Pod", "web-1-a", "stuck", ["node lost"]),
  ];
  const edges = [edge(nodes[0], nodes[1]), edge(nodes[1], nodes[2])];
  const { page, names, trouble } = await open({ title: "plan", nodes, edges });
  expect(await names()).toEqual(["web", "web-1", "web-1-a"]);
  await page.getByRole("button", { name: "Collapse web", exact: true }).click();
  expect(await names()).toEqual(["web"]);
  await page.keyboard.press("Enter");
  expect(await names()).toEqual(["web", "web-1", "web-1-a"]);
  await page.locator(".box.bad").click();
  expect(await page.locator("aside p").allTextContents()).toEqual(["node lost"]);
  expect(trouble).toEqual([]);
});

test("thousands that are alike are one box, what they wait for stays in sight, and search finds any of them", async () => {
  const [namespace, operator] = [node("Namespace", "shop", "terminating"), node("Deployment", "operator", "culprit")];
  const queues = many(5000, (index) => node("Queue", `queue-${index}`, "stuck"));
  const edges = queues.flatMap((queue) => [edge(namespace, queue, "waits for"), edge(queue, operator, "needs")]);
  const { page, names, trouble } = await open({ title: "why", nodes: [namespace, ...queues, operator], edges });
  expect(await names()).toEqual(["shop", "queue-0, …", "operator"]);
  await page.getByRole("searchbox").fill("QUEUE-4321");
  expect(await page.locator("aside h2").textContent()).toBe("1 match");
  await page.keyboard.press("Enter");
  expect(await page.locator(".box.selected .name").textContent()).toBe("queue-4321");
  expect(await page.locator(".box .heading").allTextContents()).toContain("4,999 × Queue · stuck");
  expect(trouble).toEqual([]);
});

test("the far end of a very long chain can be reached", async () => {
  const nodes = many(20_000, (index) => node("ConfigMap", `link-${index}`));
  const edges = nodes.slice(1).map((to, index) => edge(nodes[index], to));
  const { page, names, trouble } = await open({ title: "chain", nodes, edges });
  await page.getByRole("searchbox").fill("link-19999");
  await page.keyboard.press("Enter");
  expect((await names()).slice(-2)).toEqual(["link-19998", "link-19999"]);
  await page.getByRole("button", { name: "Reset" }).click();
  expect((await names())[0]).toBe("link-0");
  expect(trouble).toEqual([]);
});

test("draws cycles, which have no root, and says when there is nothing to draw", async () => {
  const [a, b, self] = ["a", "b", "self"].map((name) => node("ConfigMap", name, "stuck"));
  const cycle = await open({ title: "cycle", nodes: [a, b, self], edges: [edge(a, b), edge(b, a), edge(self, self)] });
  expect((await cycle.names()).toSorted((x, y) => x.localeCompare(y))).toEqual(["a", "b", "self"]);
  expect(await cycle.page.locator(".edge").count()).toBe(3);
  const empty = await open({ title: "empty", nodes: [], edges: [] });
  expect(await empty.page.getByRole("status").textContent()).toBe("Nothing to draw.");
  expect([...cycle.trouble, ...empty.trouble]).toEqual([]);
});

test("hostile text stays text, wherever it stands", async () => {
  const texts = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "<!--<script>",
    "__proto__",
    `"'&amp;$&`,
  ];
  const nodes = texts.map((text) => node(text, text, text, [text]));
  const edges = nodes.slice(1).map((to, index) => edge(nodes[index], to, texts[index]));
  const all = `</title></pre>${texts.join(" ")}`;
  const { page, names, trouble } = await open({ title: all, nodes, edges }, all, [all]);
  expect(await names()).toEqual(texts);
  for (const selector of ["head title", "h1", "#report pre", "details li"]) {
    expect(await page.locator(selector).textContent()).toBe(all);
  }
  await page.getByRole("searchbox").fill("<img");
  await page.keyboard.press("Enter");
  expect(await page.locator("aside h2").textContent()).toBe(texts[1]);
  expect(await page.locator("img, script").count()).toBe(2);
  expect(trouble).toEqual([]);
});
