import { InvalidArgumentError, Option, type Command } from "commander";
import { LastritesError } from "../../model/errors.ts";
import { Monitor } from "../../monitor/index.ts";
import { createMonitorMetrics } from "../../monitor/metrics.ts";
import { serveEndpoints, type Address } from "../../runtime/endpoints.ts";
import { VERSION } from "../../version.ts";
import { connect } from "../connect.ts";
import type { ConnectionFlags } from "../connection.ts";
import { parseAddress } from "../operator/flags.ts";
import { createLogger, logLevelOption } from "../operator/log.ts";
import { addProfilesFlag, userProfiles } from "../profiles.ts";
import { interruption } from "../terminal.ts";
import { keepMemorySmall } from "../v8-flags.ts";

interface Flags {
  metricsAddress: Address;
  maxSeries: number;
  events?: boolean;
  skip?: string[];
  logLevel: string;
}

const DEFAULT_ADDRESS = "127.0.0.1:8080";

/** Each page of a list is held in memory while it is parsed. */
const PAGES_AT_ONCE = 4;

export function define(command: Command): void {
  const address = new Option(
    "--metrics-address <host:port>",
    "serve /metrics, /healthz and /readyz here, with no authentication; :8080 is every interface",
  );
  command
    .addOption(address.argParser(parseAddress).default(parseAddress(DEFAULT_ADDRESS), DEFAULT_ADDRESS))
    .option(
      "--max-series <count>",
      "the most stuck deletions that get a series; the oldest come first",
      parseCount,
      500,
    )
    .option("--events", "write a Warning Event on each stuck object that has a series (default: write nothing)")
    .option(
      "--skip <resources>",
      "do not watch these, nor count them as unread: plurals with their group, such as secrets,reports.example.com",
      (value, previous?: string[]) => [...(previous ?? []), ...(value.toLowerCase().match(/[^\s,]+/g) ?? [])],
    )
    .addOption(logLevelOption());
  addProfilesFlag(command).action(run);
}

async function run({ metricsAddress, maxSeries, events = false, skip = [], logLevel }: Flags, command: Command) {
  if (command.optsWithGlobals<ConnectionFlags>().namespace) {
    throw new LastritesError("Usage", "monitor watches the whole cluster: leave -n out, and filter the series");
  }
  const signal = interruption();
  const profiles = await userProfiles(command);
  const client = connect(command, { concurrency: PAGES_AT_ONCE });
  keepMemorySmall();
  const logger = createLogger(logLevel);
  const { metrics, update } = createMonitorMetrics();
  client.hooks.onResponse = (method, status) => metrics.requested(client.server, method, status);
  const monitor = new Monitor(client, { logger, profiles, maxSeries, events, skip });
  logger.info({ version: VERSION, server: client.server }, "starting");
  const stopServing = await serveEndpoints(
    {
      health: metricsAddress,
      metrics: metricsAddress,
      whyNotReady: () => monitor.state.problem,
      scrape() {
        update(monitor.state);
        return metrics.scrape();
      },
    },
    logger,
  );
  try {
    await monitor.run(signal);
  } finally {
    stopServing();
    await client.close();
  }
}

function parseCount(text: string): number {
  if (/^[1-9]\d{0,5}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1 to 999999.");
}
