// The pages of the real command line, in a real browser. The tests of one report share one loaded page.
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { plan } from "../../src/analysis/plan/index.ts";
import { why } from "../../src/analysis/why/index.ts";
import { summarisePlan } from "../../src/cli/summary/plan.ts";
import { summariseWhy } from "../../src/cli/summary/why.ts";
import { keyOf, refOf } from "../../src/model/object.ts";
import { deleted, graphOf, held, make, owned } from "../support/cases-offline.ts";
import { runCli, scratch } from "../support/index.ts";
import { launchBrowser } from "./browser.ts";
import { exchange, many, mountedClaim, shop, snapshotOf, storage, stuckNamespace } from "./clusters.ts";

const DESKTOP = { width: 1280, height: 800 };
const CONTEXT = /context prod-eu \(https:\/\/prod-eu\.example\.com\).*2030-01-01 12:00:00 UTC/;

let browser;
let page;
let reports = 0;
/** Errors, console messages, dialogs and requests. No test may cause any. */
const trouble: string[] = [];

beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser?.close());
afterEach(() => expect(trouble.splice(0)).toEqual([]));

async function load(url, options = {}) {
  const opened = await browser.newPage({ viewport: DESKTOP, ...options });
  // On a busy machine, only the time limit of the test applies.
  opened.setDefaultTimeout(0);
  opened.on("pageerror", (error) => trouble.push(error.message));
  opened.on("console", (message) => trouble.push(message.text()));
  opened.on("dialog", (dialog) => void trouble.push(`dialog ${dialog.message()}`));
  opened.on("request", (request) => request.url() !== url && trouble.push(`fetched ${request.url()}`));
  await opened.goto(url);
  return opened;
}

/** Opens a command's page for the tests of a `describe`. Gives a function that runs the command in another format. */
function usePage(args, objects, snapshot = {}) {
  const name = `report-${reports++}`;
  const print = async (format) =>
    (await runCli([...args, "--from", `${name}.json`, "-o", format], { cwd: scratch().dir })).stdout;
  beforeAll(async () => {
    scratch().write(`${name}.json`, snapshotOf(objects, snapshot));
    page = await load(pathToFileURL(scratch().write(`${name}.html`, await print("html"))).href);
  });
  afterAll(() => page?.close());
  return print;
}

const texts = (selector, on = page) => on.locator(selector).allTextContents();
const listed = () => texts("#panel li span");
const drawn = () => texts(".box .name");
const search = (query) => page.locator("#search").fill(query);
const reset = () => page.locator("#reset").dispatchEvent("click");
const boxOf = (name) => page.locator(".box").filter({ has: page.getByText(name, { exact: true }) });
const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
const press = async (...keys) => {
  for (const key of keys) await page.keyboard.press(key);
};

/** The verdict and every count are the summary's, and each count lists the summary's objects. */
async function expectCountsOf({ verdict, counts }) {
  expect(await texts("h1")).toEqual([verdict]);
  expect(await texts("#counts button")).toEqual(counts.map(({ label, objects }) => `${objects.length} ${label}`));
  for (const [at, { objects }] of counts.entries()) {
    await page.locator("#counts button").nth(at).click();
    expect(await listed()).toEqual(objects.map(keyOf));
  }
}

/** Every sentence of the summary's sections is in view, with nothing unfolded. */
async function expectSentencesOf({ sections }, on = page) {
  const shown = await on.locator("main").innerText();
  const linesOf = (rows) => rows.flatMap(({ lines }) => lines.map(({ text }) => text));
  const sentences = sections.flatMap(({ rows, entries }) => [
    ...linesOf(rows),
    ...entries.flatMap((entry) => [entry.statement, ...linesOf([{ lines: entry.path ?? [] }, ...entry.rows])]),
  ]);
  expect(sentences.length).toBeGreaterThan(3);
  for (const sentence of sentences) expect(shown).toContain(sentence);
}

describe("a plan with a hang and lost data", () => {
  const queue = held(
    make("rabbitmq.com/v1beta1 Queue", "shop/payments"),
    "deletion.finalizers.queues.rabbitmq.com",
    "messaging-topology-operator",
  );
  const settings = ["old-web", "web-2", "web"].map((name) => make("ConfigMap", `shop/${name}`));
  const objects = [...shop(), queue, ...settings, make("Deployment", "shop/web")];
  const print = usePage(["plan", "ns/shop", "--fail-on", "data-loss"], objects);
  const summary = summarisePlan(plan(graphOf(objects), [refOf(objects[0])]));
  beforeEach(async () => {
    await page.setViewportSize(DESKTOP);
    await page.emulateMedia({ media: "screen", colorScheme: "light" });
    await reset();
  });

  test("says what the summary says, as the text and the markdown do", async () => {
    await expectCountsOf(summary);
    await expectSentencesOf(summary);
    for (const format of ["text", "markdown", "dot"]) expect(await print(format)).toContain(summary.verdict);
    expect(await page.locator("header").innerText()).toMatch(CONTEXT);
    expect(await page.locator("header").innerText()).toContain("The plan fails --fail-on data-loss.");
    expect(await texts(".source b")).toEqual(["lastrites plan ns/shop --fail-on data-loss"]);
    expect(await page.title()).toMatch(CONTEXT);
  });

  test("an object that hangs and loses data has both states", async () => {
    expect(await boxOf("shop/payments").locator(".states").textContent()).toMatch(/^will hang, .*lost for good$/);
    expect(await texts("#losses li b")).toEqual([
      "claim shop/postgres-0, 200Gi, class gp3",
      "claim shop/uploads, 50Gi, class gp3",
      "Queue shop/payments",
    ]);
  });

  test("the box of a volume has its claim, size and class", async () => {
    expect(await texts(".box .details")).toContain("claim shop/postgres-0, 200Gi, class gp3");
  });

  test("the answer is whole without JavaScript, with no button that does nothing", async () => {
    const plain = await load(page.url(), { javaScriptEnabled: false });
    await expectSentencesOf(summary, plain);
    expect(await texts("#counts button", plain)).toEqual(await texts("#counts button"));
    expect(await plain.locator("button:enabled:visible, input:visible, a:visible").count()).toBe(0);
    await plain.close();
  });

  test("in print, lists are unfolded, the graph fits, and the ink is dark", async () => {
    await page.setViewportSize({ width: 700, height: 800 });
    await page.emulateMedia({ media: "print", colorScheme: "dark" });
    await expectSentencesOf(summary);
    expect(await page.locator("article").getByText("Exchange shop/returns", { exact: true }).isVisible()).toBe(true);
    expect((await page.locator("#graph").boundingBox()).width).toBeLessThanOrEqual(700);
    expect(await page.locator("h1").evaluate((one) => getComputedStyle(one).color)).toBe("rgb(28, 33, 40)");
  });

  test.each([390, 1280])("at %i px, the answer comes first and the graph has room", async (width) => {
    await page.setViewportSize({ width, height: 800 });
    const parts = ["h1", "article >> nth=0", ".remedy >> nth=0", "#losses", "#canvas"];
    const [verdict, cause, remedy, losses, canvas] = await Promise.all(
      parts.map((one) => page.locator(one).boundingBox()),
    );
    expect([verdict.y < cause.y, cause.y < remedy.y, remedy.y < canvas.y, losses.y < canvas.y]).not.toContain(false);
    // In one column, the losses are far down.
    expect(await page.locator("header").getByText("Data loss: 3 objects").isVisible()).toBe(losses.y > remedy.y);
    expect(verdict.width).toBeGreaterThan(0.85 * width);
    expect(Math.min(canvas.width, canvas.height)).toBeGreaterThan(340);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
  });

  test("the details of each object start at the top, with its loss in view", async () => {
    await page.setViewportSize({ width: 390, height: 800 });
    await boxOf("shop").click();
    expect(await page.locator("#panel").evaluate((panel) => (panel.scrollBy(0, 400), panel.scrollTop))).toBeGreaterThan(
      0,
    );
    await boxOf("shop/payments").click();
    expect(await page.locator("#panel").evaluate((panel) => panel.scrollTop)).toBe(0);
    expect((await texts("#panel .notes p"))[0]).toMatch(/^Data loss.*its messages in RabbitMQ/);
  });

  test.each([
    ...[
      "cm/web",
      "cm web",
      "ConfigMaps/web",
      "configmap shop/web",
      "cm/web -n shop",
      " --namespace=shop  cm web ",
      "configmap/web in shop",
    ].map((query) => [query, ["ConfigMap shop/web", "ConfigMap shop/web-2", "ConfigMap shop/old-web"]]),
    ...["deploy/web", "deployment.apps/web", "deployments.v1.apps web"].map((query) => [
      query,
      ["Deployment shop/web"],
    ]),
    ["web", ["ConfigMap shop/web", "Deployment shop/web", "ConfigMap shop/web-2", "ConfigMap shop/old-web"]],
    ["exchanges.rabbitmq.com/orders", ["Exchange shop/orders"]],
    ["ns/shop -n other", ["Namespace shop"]],
    ["200gi", ["PersistentVolume pvc-7c1e4b52-93d0-4f6a-b1c8-5e2a90d4f317", "PersistentVolumeClaim shop/postgres-0"]],
    ["persistentvolumeclaim/uploads in shop (50Gi, class gp3)", ["PersistentVolumeClaim shop/uploads"]],
    ["cm/web -n other", []],
    ["deploy.batch/web", []],
    ["([\\", []],
  ])("search: %s", async (query, expected) => {
    await search(query);
    const kinds = (await texts("#panel li small:first-child")).map((about) => about.split(" ")[0]);
    expect((await listed()).map((name, at) => `${kinds[at]} ${name}`)).toEqual(expected);
  });

  test("the keyboard reaches the first object in three presses, and never loses its place", async () => {
    await page.reload();
    await press("Tab", "Enter");
    await expect.poll(focused).toBe("Search");
    await press("Tab");
    expect(await focused()).toContain("claim shop/postgres-0");
    await press("ArrowDown", "Enter");
    expect(await focused()).toContain("claim shop/uploads");
    expect(await texts("#panel .tags span")).toContain("lost for good");
    await press("Escape");
    expect(await page.locator("#panel li :focus").textContent()).toContain("claim shop/uploads");
    // The list, the graph and the zoom buttons are one stop each.
    await press("Tab");
    expect(await focused()).toMatch(/^PersistentVolume pvc-e09a63fd/);
    await press("Tab");
    expect(await focused()).toBe("Zoom out");
  });

  test("arrow keys reach every box", async () => {
    await boxOf("shop").focus();
    const boxes = await page.locator(".box").count();
    const seen = new Set();
    for (let isNew = true; isNew;) {
      const before = seen.size;
      for (const key of ["ArrowUp", "ArrowDown"]) {
        for (let last; last !== (last = await focused()); await press(key)) seen.add(last);
      }
      await press("ArrowRight");
      isNew = seen.size > before;
    }
    expect(seen.size).toBe(boxes);
  });

  test("a box closes by mouse, and opens by keyboard", async () => {
    const all = await drawn();
    await boxOf("shop").locator(".toggle").click();
    expect(await drawn()).toEqual(["shop"]);
    await press("+");
    expect(await drawn()).toEqual(all);
    expect(await focused()).toBe("Namespace shop, will hang");
  });

  test.each(["light", "dark"])("all text has a contrast of 4.5 to 1 in %s", async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    await page.locator("#counts .bad").first().click();
    await boxOf("shop/payments").click();
    const ratios = await page.evaluate(contrasts);
    expect(ratios.length).toBeGreaterThan(100);
    expect(ratios.filter(({ ratio }) => !(ratio >= 4.5))).toEqual([]);
  });
});

/** Runs in the page. Gives WCAG's contrast ratio of each piece of text to what is behind it. */
function contrasts() {
  const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 3294 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (one) => {
    const rect = one.tagName === "g" && one.querySelector(":scope > rect");
    const colour = rect ? getComputedStyle(rect).fill : getComputedStyle(one).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(one.parentElement) : colour;
  };
  const hasText = (one) => [...one.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  return [...document.querySelectorAll("body :not(script, noscript, title)")].filter(hasText).map((one) => {
    const [ink, ground] = [getComputedStyle(one)[one.tagName === "text" ? "fill" : "color"], behind(one)].map(
      luminance,
    );
    return { text: one.textContent, ratio: Math.max(ink / ground, ground / ink) };
  });
}

describe("why, on a claim that 14 pods use", () => {
  const objects = mountedClaim(14);
  usePage(["why", "pvc/shared", "-n", "shop", "--no-probe", "--token=CANARY"], objects);

  test("says what the summary says, and has every culprit", async () => {
    const graph = graphOf(objects);
    const summary = summariseWhy(graph, why(graph, [refOf(objects[0])]));
    await expectCountsOf(summary);
    await expectSentencesOf(summary);
    expect(await texts("#counts button")).toContain("14 culprits");
    expect(await texts(".box .kind")).toContain("14 × Pod");
  });

  test("names what was asked, and no credential", async () => {
    expect(await texts("header b")).toEqual(["lastrites why pvc/shared -n shop --no-probe"]);
    expect(await page.content()).not.toContain("CANARY");
  });

  test("a button copies a command whole, or selects it where the clipboard is denied", async () => {
    const command = "kubectl delete pod/web-0 -n shop";
    const button = page.locator(".remedy button");
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await button.click();
    await expect.poll(() => button.textContent()).toBe("Copied");
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(command);
    await page.evaluate(() => void Object.defineProperty(navigator, "clipboard", { value: undefined }));
    await button.click();
    expect(await page.evaluate(() => getSelection().toString())).toBe(command);
  });
});

describe("why -A", () => {
  const teams = many(5, (at) => `team-${at}`);
  const [a, b] = ["a", "b"].map((name) => deleted(held(make("ConfigMap", `loop/${name}`), "foregroundDeletion")));
  usePage(["why", "-A"], [...teams.flatMap(stuckNamespace), owned(a, b), owned(b, a)]);

  test("draws unrelated namespaces apart, and a cycle", async () => {
    expect(await drawn()).toEqual(expect.arrayContaining([...teams, "loop/a", "loop/b"]));
    expect(await page.locator(".edge").count()).toBe(5 * 2 + 2);
  });

  test("has each cause in view, and says that it is a guess", async () => {
    const shown = await page.locator(".columns").innerText();
    for (const team of teams) expect(shown).toContain(`${team}-operator is gone (likely)`);
    expect(await boxOf("team-4-operator").locator(".states").textContent()).toBe("culprit (likely)");
  });
});

describe("why, with nothing stuck", () => {
  usePage(["why"], shop());

  test("says so, with the cluster and the time, and has no graph", async () => {
    expect(await page.title()).toMatch(/^Nothing is terminating\./);
    expect(await texts("h1")).toEqual(["Nothing is terminating."]);
    expect(await page.locator("header").innerText()).toMatch(CONTEXT);
    expect(await page.locator("#graph").count()).toBe(0);
  });
});

describe("a plan of 10,000 objects", () => {
  const chain = [make("ClusterRole", "link-0")];
  for (let at = 1; at < 2000; at++) chain.push(owned(make("ClusterRole", `link-${at}`), chain.at(-1)));
  const disks = many(148, (at) => storage(`shop/data-${at}`, `disk-${at}`)).flat();
  usePage(
    ["plan", "ns/shop", "clusterrole/link-0"],
    [...shop(), ...many(7690, (at) => exchange(`e${at}`)), ...disks, ...chain],
  );
  beforeEach(reset);

  test("all lost data is in the answer, and leads the list", async () => {
    expect(await texts("#losses h2")).toEqual(["Data loss: 150 objects"]);
    expect(new Set(await texts("#losses li:visible")).size).toBe(150);
    await page
      .locator("#panel")
      .getByText(/^Show more \(9,9\d\d left\)/)
      .click();
    expect(await page.locator("#panel li:nth-child(101) :focus").count()).toBe(1);
    const about = await texts("#panel li small:first-child");
    expect(new Set(about.slice(0, 150))).toEqual(new Set(["PersistentVolume · lost for good"]));
  });

  test("thousands that are alike are one box, and search finds any of them", async () => {
    expect(await texts(".box .kind")).toEqual(expect.arrayContaining(["7,696 × Exchange", "150 × PersistentVolume"]));
    await search("EXCHANGE/e432");
    await press("Enter");
    expect(await texts(".box.selected .name")).toEqual(["shop/e432"]);
    expect(await texts(".box .kind")).toContain("7,695 × Exchange");
  });

  test("the far end of a long chain can be reached", async () => {
    await search("link-1999");
    await press("Enter");
    expect((await drawn()).slice(-2)).toEqual(["link-1998", "link-1999"]);
    await reset();
    expect(await drawn()).toContain("link-0");
  });

  test("print has all lost data", async () => {
    await page.emulateMedia({ media: "print" });
    const [section, last] = [page.locator("#losses"), page.locator("#losses li").last()];
    const [outer, inner] = await Promise.all([section.boundingBox(), last.boundingBox()]);
    expect(inner.y + inner.height).toBeLessThanOrEqual(outer.y + outer.height);
  });
});

describe("hostile text", () => {
  const names = ["<img src=x onerror=alert(1)>", "<!--<script>", "__proto__", `"'&amp;$&`];
  const all = `</title></pre></script><script>alert(1)</script>${names.join(" ")}`;
  const objects = names.map((name) => deleted(held(make("ConfigMap", `shop/${name}`), name)));
  usePage(["why", "-A"], objects, {
    cluster: { context: all, server: all },
    unread: [{ resource: "pods", reason: all }],
  });

  test("stays text, wherever it stands", async () => {
    for (const selector of ["head title", "header", "#report pre", "#unread"])
      expect(await page.locator(selector).textContent()).toContain(all);
    expect(await listed()).toEqual(names.map((name) => `shop/${name}`));
    for (const name of names) expect(await page.locator(".columns").textContent()).toContain(`finalizer ${name}`);
    await search("<img");
    await press("Enter");
    expect(await texts("#panel h3 span")).toEqual([`shop/${names[0]}`]);
    expect(await page.locator("img, script").count()).toBe(2);
  });
});
