// Makes docs/images/plan.png: the page of a real `plan`, on a hand-built snapshot. Needs chromium and pngquant on PATH.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { launchBrowser } from "../test/page/browser.ts";
import { shop, snapshotOf } from "../test/page/clusters.ts";
import { cleanup, runCli, scratch } from "../test/support/cli.ts";

const browser = await launchBrowser();
try {
  scratch().write("shop.json", snapshotOf(shop(), { takenAt: new Date().toISOString() }));
  const args = ["plan", "ns/shop", "--from", "shop.json", "-o", "html"];
  const { stdout, stderr } = await runCli(args, { cwd: scratch().dir });
  if (!stdout) throw new Error(stderr);
  const page = await browser.newPage({ viewport: { width: 1100, height: 1200 } });
  await page.setContent(stdout);
  const graph = (await page.locator("#explorer").boundingBox())!;
  const clip = { x: 0, y: 0, width: 1100, height: graph.y + graph.height + 16 };
  const input = await page.screenshot({ clip });
  writeFileSync("docs/images/plan.png", execFileSync("pngquant", ["--nofs", "--strip", "96", "-"], { input }));
} finally {
  await browser.close();
  await cleanup();
}
