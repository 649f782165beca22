import { stringify } from "yaml";
import { output } from "../install/support.ts";
import { type Running, scratch, spawnProgram } from "../support/cli.ts";
import { findPromtool } from "../support/programs.ts";
import { samplesIn } from "./samples.ts";

export const promtool = async (...words: string[]) => output(spawnProgram(await findPromtool(), words));

let files = 0;

/** Has promtool run one test of a rule file. `series` gives each series its values, one a minute. */
export function testRules(ruleFile: string, series: Record<string, string>, expectations: object[]) {
  const input_series = Object.entries(series).map(([name, values]) => ({ series: name, values }));
  const tests = [{ interval: "1m", input_series, alert_rule_test: expectations }];
  const text = stringify({ rule_files: [ruleFile], tests }, { aliasDuplicateObjects: false });
  return promtool("test", "rules", scratch().write(`rule-test-${++files}.yaml`, text));
}

/** A client of a running monitor's endpoints. */
export async function endpointsOf(running: Running) {
  const [, port] = /"port":(\d+)/.exec(await running.waitForOutput('"msg":"listening"'))!;
  const get = (path: string) => fetch(`http://127.0.0.1:${port}${path}`);
  return { running, get, scrape: async () => samplesIn(await (await get("/metrics")).text()) };
}
