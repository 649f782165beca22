import type { Command } from "commander";
import { hasCode } from "../../model/errors.ts";
import { formatSelector, parseSelector } from "../../model/selector.ts";
import { createOperator } from "../../operator/operator.ts";
import { serveEndpoints, type Address } from "../../runtime/endpoints.ts";
import { VERSION } from "../../version.ts";
import { connect } from "../connect.ts";
import { keepMemorySmall } from "../v8-flags.ts";
import { afterEquals } from "../flags.ts";
import { leaseNameOf, parseAddress, parseLeaseName, parseLeaseSeconds } from "../operator/flags.ts";
import { createLogger, logLevelOption } from "../operator/log.ts";
import { watchReadiness } from "../operator/readiness.ts";
import { watchStatuses } from "../operator/statuses.ts";
import { EXIT, interruption } from "../terminal.ts";

interface Flags {
  leaderElection: boolean;
  selector?: string;
  leaseName?: string;
  leaseDuration: number;
  logLevel: string;
  metricsBindAddress?: Address;
  healthProbeBindAddress?: Address;
}

export function define(command: Command): void {
  command
    .option(
      "-l, --selector <selector>",
      "take only the DeletionRules, Mirrors and Protections with these labels",
      afterEquals,
    )
    .option("--no-leader-election", "do not wait for the Lease: only for a single copy")
    .option(
      "--lease-name <name>",
      "the Lease, in the current namespace (default: one for each selector)",
      parseLeaseName,
    )
    .option("--lease-duration <seconds>", "how long a standby waits for a silent leader", parseLeaseSeconds, 15)
    .option("--metrics-bind-address <host:port>", "serve /metrics here (default: off)", parseAddress)
    .option("--health-probe-bind-address <host:port>", "serve /healthz and /readyz here (default: off)", parseAddress)
    .addOption(logLevelOption())
    .action(run);
}

async function run(flags: Flags, command: Command): Promise<void> {
  const signal = interruption();
  const selector = parseSelector(flags.selector ?? "");
  const lease = flags.leaderElection ? (flags.leaseName ?? leaseNameOf(selector)) : undefined;
  const client = connect(command);
  keepMemorySmall();
  const logger = createLogger(flags.logLevel);
  const monitoring = flags.metricsBindAddress && (await import("../operator/metrics.ts")).createMetrics(lease);
  const leaderElection = lease !== undefined && { name: lease, leaseSeconds: flags.leaseDuration };
  const operator = createOperator({ client, selector, logger, leaderElection, observer: monitoring?.metrics });
  logger.info({ version: VERSION, server: client.server, selector: formatSelector(selector) || undefined }, "starting");

  const statuses = monitoring && watchStatuses(operator, selector);
  let problem = (): string | undefined => "starting";
  const stopServing = await serveEndpoints(
    {
      health: flags.healthProbeBindAddress,
      metrics: flags.metricsBindAddress,
      whyNotReady: () => problem(),
      scrape() {
        monitoring!.update(statuses!());
        return monitoring!.metrics.scrape();
      },
    },
    logger,
  );
  const readiness = watchReadiness(operator.manager, selector);
  problem = () => readiness.problem();
  try {
    await operator.manager.run(signal);
  } catch (error) {
    if (!hasCode(error, "LeadershipLost")) throw error;
    logger.error({ code: error.code }, error.message);
    process.exitCode = EXIT.error;
  } finally {
    readiness.close();
    stopServing();
    await client.close();
  }
}
