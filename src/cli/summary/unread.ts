// What a report says of the parts of the cluster that it could not read.
import { groupBy } from "../../model/graph.ts";
import type { Unread } from "../../model/kinds.ts";
import { count, sample, shellCommand } from "../../model/words.ts";
import type { Line, Summary } from "./index.ts";
import { command } from "./lines.ts";

/** Whether the gap comes from the user's rights. The server says "forbidden", and our own reasons say "you may not". */
export const isForRights = ({ reason }: Unread) => /\bforbidden\b|^you may not/i.test(reason);

/** One line for each reason, which names at most `shown` resources. */
export function unreadLines(unread: readonly Unread[], shown = 3): Line[] {
  return [...groupBy(unread, ({ reason }) => reason)].map(([reason, all]) => ({
    text: `${sample(
      all.map(({ resource }) => resource),
      shown,
    )}: ${reason}`,
  }));
}

/** The gaps that come from the user's rights are one line, and every other reason has a line of its own. */
export function summariseUnread(unread: readonly Unread[]): Pick<Summary, "unread" | "accessAdvice"> {
  const forbidden = forbiddenInBrief(unread);
  return {
    unread: [
      ...unreadLines(unread.filter((gap) => !isForRights(gap))),
      ...(forbidden ? [{ text: `${forbidden}: forbidden` }] : []),
    ],
    accessAdvice: accessAdvice(unread),
  };
}

/** The kinds whose absence from a report matters most. */
const NAMED_FIRST = ["nodes", "namespaces", "persistentvolumes"];
const PARTLY = /^forbidden (outside .*)/;

/** All gaps that come from the user's rights, in one phrase: `nodes, secrets and 9 more, and 30 kinds outside namespace shop`. */
export function forbiddenInBrief(unread: readonly Unread[]): string {
  const byScope = groupBy(unread.filter(isForRights), ({ reason }) => PARTLY.exec(reason)?.[1] ?? "");
  const phrases = [...byScope]
    .sort(([a], [b]) => a.length - b.length)
    .map(([scope, all]) => {
      const names = [...new Set(all.map(({ resource }) => resource))];
      names.sort((a, b) => NAMED_FIRST.indexOf(b) - NAMED_FIRST.indexOf(a));
      return scope ? `${names.length > 2 ? count(names.length, "kind") : sample(names)} ${scope}` : sample(names);
    });
  return phrases.join(", and ");
}

export function accessAdvice(unread: readonly Unread[]): Line[] {
  const forbidden = unread.filter(isForRights);
  if (forbidden.length === 0) return [];
  // A gap can also name an object or a field. Secrets are left out, since listing them gives their values.
  const kinds = forbidden.filter(
    ({ resource, reason }) => !PARTLY.test(reason) && /^[a-z][a-z0-9.-]*$/.test(resource) && resource !== "secrets",
  );
  const byNamespace = groupBy(kinds, ({ reason }) => /^forbidden in namespace (\S+)$/.exec(reason)?.[1]);
  const roles = [...byNamespace].map(([namespace, all]) => {
    const role = namespace ? ["role", "lastrites-reader", "-n", namespace] : ["clusterrole", "lastrites-reader"];
    const resources = [...new Set(all.map(({ resource }) => resource))].join();
    return command(shellCommand("kubectl", "create", ...role, "--verb=get,list,watch", `--resource=${resources}`));
  });
  const orRoles = "Or ask to be bound to these roles, which read the hidden kinds, but no Secrets:";
  return [
    { text: "For a complete report, ask an administrator to run the same command." },
    ...(roles.length > 0 ? [{ text: orRoles }, ...roles] : []),
  ];
}
