// Each case is given to kubectl and to us. Every one that connects names a server: without one kubectl guesses an address.
import { KubeConfig } from "@kubernetes/client-node";
import { Command } from "commander";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer as createHttpsServer } from "node:https";
import { delimiter, dirname, join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { addConnectionFlags } from "../../src/cli/connection.ts";
import {
  connectionFromData,
  connectionFromKubeConfig,
  loadConnection,
  loadConnectionWith,
} from "../../src/kube/config/load.ts";
import type { Connection } from "../../src/kube/connection.ts";
import { Transport } from "../../src/kube/transport.ts";
import { createAuthority } from "../../src/testing/certificates.ts";
import { scratch, spawnProgram, useCluster } from "../support/index.ts";
import { LOGIN, startHttpProxy, startSocksProxy, startTlsFront } from "./forward-proxies.ts";

const cluster = useCluster({ controllerManager: false });
const V1 = "client.authentication.k8s.io/v1";
const login = `${LOGIN.user}:${encodeURIComponent(LOGIN.password)}`;
const port = () => Number(new URL(cluster.server).port);

/** A new folder with these files in it; objects are written as YAML. Returns a function from a name to its path. */
function folder(files: Record<string, string | object>) {
  const dir = mkdtempSync(join(scratch().dir, "case-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), typeof content === "string" ? content : stringify(content), { mode: 0o700 });
  }
  return (name: string) => join(dir, name);
}

function kubeconfig(user: object, clusterFields: object = {}) {
  const fields = { server: cluster.server, "certificate-authority-data": btoa(cluster.ca), ...clusterFields };
  return {
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: fields }],
    users: [{ name: "u", user }],
  };
}

const noProxy = { HTTPS_PROXY: "", https_proxy: "", HTTP_PROXY: "", http_proxy: "", NO_PROXY: "", no_proxy: "" };
const kubectl = (args: string[], env: Record<string, string>) =>
  spawnProgram(join(cluster.bin, "kubectl"), args, { env: { ...noProxy, HOME: scratch().dir, ...env } }).exited;

function load(args: string[], env: Record<string, string>) {
  const program = new Command().exitOverride();
  addConnectionFlags(program);
  return loadConnection(program.parse(args, { from: "user" }).opts(), { PATH: process.env.PATH, ...env });
}

async function review(transport: Transport) {
  const body = JSON.stringify({ apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" });
  const reply = await transport.send({
    method: "POST",
    path: "/apis/authentication.k8s.io/v1/selfsubjectreviews",
    body,
  });
  if (reply.status !== 201) throw new Error(`HTTP ${reply.status}`);
  return JSON.parse(reply.text).status.userInfo;
}

const open = (connection: Connection) => new Transport(connection, { userAgent: "lastrites/test" });
const whoami = async (transport: Transport) => (await review(transport)).username;

/** Both must be the same user, with these fields; or, for a pattern, both must fail and we with that message. */
async function agree(args: string[], env: Record<string, string>, expected: string | object | RegExp) {
  const theirs = await kubectl(["auth", "whoami", "-o=json", ...args], env);
  const ours = async () => review(open(load(args, env)));
  if (expected instanceof RegExp) {
    expect(theirs.code, theirs.stdout).toBe(1);
    return expect(ours()).rejects.toThrow(expected);
  }
  expect(theirs.code, theirs.stderr).toBe(0);
  const user = await ours();
  expect(user).toEqual(JSON.parse(theirs.stdout).status.userInfo);
  expect(user).toMatchObject(typeof expected === "string" ? { username: expected } : expected);
}

/** A plugin that prints the file `reply` beside it, and logs what it was given to the file `runs`. */
const PLUGIN = `#!/bin/sh
here=$(dirname "$0")
info=$(printf %s "$KUBERNETES_EXEC_INFO")
printf '%s\\n' "{\\"info\\":$info,\\"arg\\":\\"$1\\",\\"env\\":\\"$GREETING\\"}" >> "$here/runs"
cat "$here/reply"
`;
const exec = (fields = {}) => ({ exec: { apiVersion: V1, command: "./plugin", interactiveMode: "Never", ...fields } });
const reply = (status: object, apiVersion = V1) => JSON.stringify({ apiVersion, kind: "ExecCredential", status });
const runs = (path: (name: string) => string) =>
  readFileSync(path("runs"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

describe.concurrent("the same user as kubectl", () => {
  let shared: Record<string, string>;
  let admin: { token: string };
  let bob: { cert: string; key: string };
  beforeAll(() => {
    admin = { token: cluster.tokens.admin };
    bob = cluster.certificateFor("bob", ["builders"]);
    shared = {
      "ca.crt": cluster.ca,
      "pki/bob.crt": bob.cert,
      "pki/bob.key": bob.key,
      token: `${cluster.tokens.limited}\n`,
      plugin: PLUGIN,
      reply: reply({ token: cluster.tokens.limited }),
    };
  });
  const files = { "client-certificate": "pki/bob.crt", "client-key": "pki/bob.key" };
  const noCa = { "certificate-authority-data": undefined };
  const beta = `${V1}beta1`;
  const jwt = `e30.${Buffer.from('{"exp":99999999999}').toString("base64url")}.c2ln`;
  const extra = { "example.com/scope (a)": ["read", "write"] };

  type Case = { user?: object; cluster?: object; args?: string[]; files?: Record<string, string> };
  // prettier-ignore
  const cases: [string, () => Case, string | object | RegExp][] = [
    ["a token", () => ({}), "admin"],
    ["a wrong token", () => ({ user: { token: "wrong" } }), /HTTP 401/],
    ["a relative token file", () => ({ user: { tokenFile: "token" } }), "limited"],
    ["a token file beside a token", () => ({ user: { ...admin, tokenFile: "token" } }), "limited"],
    ["a missing token file beside a token", () => ({ user: { ...admin, tokenFile: "absent" } }), "admin"],
    ["--token over a token", () => ({ args: ["--token", cluster.tokens.limited] }), "limited"],
    ["a token file over --token", () => ({ user: { tokenFile: "token" }, args: ["--token", admin.token] }), "limited"],
    ["a token and a password", () => ({ user: { ...admin, username: "a", password: "b" } }), /both a token and a password/],
    ["relative certificate files", () => ({ user: files, cluster: { ...noCa, "certificate-authority": "ca.crt" } }), "bob"],
    ["certificate data", () => ({ user: { "client-certificate-data": btoa(bob.cert), "client-key-data": btoa(bob.key) } }), "bob"],
    ["a certificate and --token", () => ({ user: files, args: ["--token", admin.token] }), "bob"],
    ["certificate flags", () => ({ user: {}, args: ["--client-certificate=@pki/bob.crt", "--client-key=@pki/bob.key"] }), "bob"],
    ["a certificate without its key", () => ({ user: { "client-certificate": "pki/bob.crt" } }), /no client-key/],
    ["a certificate with another key", () => ({ user: files, files: { "pki/bob.key": cluster.certificateFor("eve").key } }), /cannot be used/],
    ["an authority given twice", () => ({ cluster: { "certificate-authority": "ca.crt" } }), /keep one/],
    ["no authority", () => ({ cluster: noCa }), /not signed by an authority that we trust/],
    ["--certificate-authority", () => ({ cluster: { ...noCa, "insecure-skip-tls-verify": true }, args: ["--certificate-authority=@ca.crt"] }), "admin"],
    ["insecure", () => ({ cluster: { ...noCa, "insecure-skip-tls-verify": true, "tls-server-name": "other.test" } }), "admin"],
    ["insecure beside an authority", () => ({ cluster: { "insecure-skip-tls-verify": true } }), /keep one/],
    ["the insecure flag over an authority", () => ({ args: ["--insecure-skip-tls-verify=true", "--tls-server-name=other.test"] }), "admin"],
    ["a right tls-server-name", () => ({ cluster: { "tls-server-name": "localhost" } }), "admin"],
    ["a wrong tls-server-name", () => ({ cluster: { "tls-server-name": "other.test" } }), /certificate is for another name/],
    ["--server, which drops tls-server-name", () => ({ cluster: { "tls-server-name": "other.test" }, args: [`-s=${cluster.server}/`] }), "admin"],
    ["impersonation", () => ({ user: { ...admin, as: "zoë", "as-uid": "7", "as-groups": ["a", "b,c"], "as-user-extra": extra } }), { username: "zoë", uid: "7", extra }],
    ["impersonation flags", () => ({ user: { ...admin, as: "x", "as-groups": ["old"] }, args: ["--as=y", "--as-group=a", "--as-group=b", "--as-uid=8"] }), { username: "y", uid: "8", groups: ["a", "b", "system:authenticated"] }],
    ["--username beside a token", () => ({ args: ["--username=a", "--password=b"] }), /both a token and a password/],
    ["--username over a plugin", () => ({ user: exec(), args: ["--username=a", "--password=b"] }), /HTTP 40[13]/],
    ["a group without a user", () => ({ args: ["--as-group=a"] }), /needs a user too/],
    ["an oidc id-token that the server refuses", () => ({ user: { "auth-provider": { name: "oidc", config: { "id-token": jwt, "client-id": "x", "idp-issuer-url": cluster.server } } } }), /HTTP 401/],
    ["a relative plugin", () => ({ user: exec() }), "limited"],
    ["a v1beta1 plugin", () => ({ user: exec({ apiVersion: beta, interactiveMode: undefined }), files: { reply: reply(admin, beta) } }), "admin"],
    ["a plugin's certificate", () => ({ user: exec(), files: { reply: reply({ clientCertificateData: bob.cert, clientKeyData: bob.key }) } }), "bob"],
    ["--token over a plugin", () => ({ user: exec(), args: ["--token", admin.token] }), "admin"],
    ["a certificate over a plugin", () => ({ user: { ...files, ...exec({ command: "./absent" }) } }), "bob"],
    ["a v1 plugin without interactiveMode", () => ({ user: exec({ interactiveMode: undefined }) }), /needs interactiveMode/],
    ["a plugin that needs a terminal", () => ({ user: exec({ interactiveMode: "Always" }) }), /needs a terminal/],
    ["a plugin that is not installed", () => ({ user: exec({ command: "lastrites-absent", installHint: "Ask Ann." }) }), /not installed\n\nAsk Ann\./],
    ["a plugin that fails", () => ({ user: exec(), files: { plugin: "#!/bin/sh\nexit 3" } }), /failed with exit code 3/],
    ["a plugin that prints a bare token", () => ({ user: exec(), files: { reply: admin.token } }), /did not print an ExecCredential with a status$/],
    ["a plugin of another version", () => ({ user: exec(), files: { reply: reply(admin, beta) } }), /did not answer in/],
    ["a plugin with an empty status", () => ({ user: exec(), files: { reply: reply({}) } }), /neither a token nor a certificate/],
  ];
  test.each(cases)("%s", async (_, make, expected) => {
    const given = make();
    const path = folder({ ...shared, ...given.files, config: kubeconfig(given.user ?? admin, given.cluster) });
    const args = (given.args ?? []).map((arg) => arg.replace(/@(.+)/, (_, name) => path(name)));
    await agree(args, { KUBECONFIG: path("config") }, expected);
  });

  test("a plugin is told what kubectl tells it", async () => {
    const user = exec({ args: ["a b"], env: [{ name: "GREETING", value: "hi" }], provideClusterInfo: true });
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "x" } }];
    const path = folder({ ...shared, config: kubeconfig(user, { extensions, "tls-server-name": "localhost" }) });
    await agree([], { KUBECONFIG: path("config"), GREETING: "overridden" }, "limited");
    const [theirs, ours] = runs(path);
    expect(ours).toEqual(theirs);
    expect(ours).toMatchObject({ arg: "a b", env: "hi", info: { spec: { cluster: { config: { audience: "x" } } } } });
  });

  test.for([
    ["http", startHttpProxy, "proxy-url"],
    ["http", startHttpProxy, "HTTPS_PROXY"],
    ["socks5", startSocksProxy, "proxy-url"],
  ] as const)("a %s proxy: %#", async ([scheme, start, setting], { onTestFinished }) => {
    const proxy = await start(port());
    onTestFinished(proxy.stop);
    const through = (credentials: string, expected: string | RegExp) => {
      const url = { [setting]: `${scheme}://${credentials}@${proxy.host}` };
      const fields = { server: "https://api.test:6443", "tls-server-name": "localhost", ...url };
      return agree([], { KUBECONFIG: folder({ config: kubeconfig(admin, fields) })("config"), ...url }, expected);
    };
    await through(login, "admin");
    expect(proxy.asked).toEqual(["api.test:6443", "api.test:6443"]);
    await through("me:wrong", /through the proxy 127.0.0.1:\d+: the proxy wants a valid user name and password/);
  });

  test("every global flag of kubectl is taken, at its default", async () => {
    const options = [...(await cluster.kubectl(["options"])).matchAll(/^ {4}(?:-\w, )?(--[\w-]+)=(.*):$/gm)];
    const args = options.map(([, flag, value]) => `${flag}=${value.replace(/^'(.*)'$/, "$1")}`);
    expect(args).toContain("--disable-compression=false");
    // A list has no spelling for its default, and the two paths must not be those of the real home.
    const given = args.filter((arg) => !/=\[\]$|^--cache-dir|^--kuberc/.test(arg));
    const path = folder({
      config: kubeconfig(admin),
      kuberc: { apiVersion: "kubectl.config.k8s.io/v1beta1", kind: "Preference" },
    });
    if (args.includes("--kuberc=")) given.push(`--kuberc=${path("kuberc")}`);
    const rest = ["--as=ann", "--as-group=system:masters", "-v", "0", "--cache-dir", path("cache")];
    await agree([...given, ...rest], { KUBECONFIG: path("config") }, "ann");
  });

  test.for([
    [{}, [], "gzip"],
    [{}, ["--disable-compression"], undefined],
    [{ "disable-compression": true }, [], undefined],
    [{ "disable-compression": true }, ["--disable-compression=false"], undefined],
  ] as const)("with %j and %j, both ask for the encoding %s", async ([fields, flags, encoding], { onTestFinished }) => {
    const proxy = await cluster.proxy();
    // Over plain HTTP kubectl compresses whatever it is told.
    const front = await startTlsFront(Number(new URL(proxy.server).port), cluster.certificateFor("front"));
    onTestFinished(front.stop);
    const env = {
      KUBECONFIG: folder({ config: kubeconfig(admin, { server: `https://${front.host}`, ...fields }) })("config"),
    };
    const path = "/api/v1/namespaces";
    await kubectl(["get", "--raw", path, ...flags], env);
    await open(load([...flags], env)).send({ method: "GET", path, gzip: true });
    expect(proxy.requests({ path }).map(({ headers }) => headers["accept-encoding"])).toEqual([encoding, encoding]);
  });

  test("an https proxy whose certificate the cluster's authority signed", async ({ onTestFinished }) => {
    const proxy = await startHttpProxy(port(), createHttpsServer(cluster.certificateFor("proxy")));
    onTestFinished(proxy.stop);
    const path = folder({ config: kubeconfig(admin, { "proxy-url": `https://${login}@${proxy.host}` }) });
    await agree([], { KUBECONFIG: path("config") }, "admin");
    expect(proxy.asked).toHaveLength(2);
  });
});

describe.concurrent("the same trust as kubectl", () => {
  const root = createAuthority();
  const intermediate = root.intermediate();
  const serving = intermediate.issue("server");
  const stranger = createAuthority().cert;
  const files = { "root.pem": root.cert, "stranger.pem": stranger, "certs/any-name": root.cert, "certs/notes": "text" };

  test.for([
    ["the root", root.cert, {}, true],
    ["the intermediate alone", intermediate.cert, {}, true],
    ["the server's own certificate", serving.cert, {}, true],
    ["a bundle with comments and CRLF", `# ours\n${stranger}\n${intermediate.cert}`.replaceAll("\n", "\r\n"), {}, true],
    ["another intermediate", root.intermediate().cert, {}, false],
    ["nothing", "", {}, false],
    ["SSL_CERT_FILE", "", { SSL_CERT_FILE: "root.pem" }, true],
    ["SSL_CERT_FILE of a stranger", "", { SSL_CERT_FILE: "stranger.pem" }, false],
    ["SSL_CERT_DIR", "", { SSL_CERT_FILE: "absent.pem", SSL_CERT_DIR: "absent:certs" }, true],
    ["SSL_CERT_FILE beside an authority of the cluster's", stranger, { SSL_CERT_FILE: "root.pem" }, false],
  ] as const)("%s", async ([, authority, variables, trusted], { onTestFinished }) => {
    const proxy = await cluster.proxy();
    const front = await startTlsFront(Number(new URL(proxy.server).port), {
      ...serving,
      cert: serving.cert + intermediate.cert,
    });
    onTestFinished(front.stop);
    const fields = { server: `https://${front.host}`, "certificate-authority-data": btoa(authority) };
    const path = folder({ ...files, config: kubeconfig({ token: cluster.tokens.admin }, fields) });
    const inFolder = Object.entries(variables).map(([name, list]) => [name, list.split(":").map(path).join(delimiter)]);
    const env = { ...noProxy, KUBECONFIG: path("config"), ...Object.fromEntries(inFolder) };
    const theirs = await kubectl(["get", "--raw", "/version"], env);
    // kubectl heeds these variables only on Linux.
    if (process.platform === "linux" || inFolder.length === 0) expect(theirs.code, theirs.stderr).toBe(trusted ? 0 : 1);
    // Only a command that has read discovery can tell that the kind is unknown.
    const ours = await cluster.runCli(["why", "nosuchkind/x"], { env });
    expect(ours.stderr).toContain(trusted ? "nosuchkind" : "not signed by an authority that we trust");
  });
});

describe.concurrent("the same context as kubectl", () => {
  const file = (id: string, current: string, names: string[]) => ({
    "current-context": current,
    clusters: names.map((name) => ({ name, cluster: { server: `https://${name}.${id}.test` } })),
    users: names.map((name) => ({ name, user: { token: `${name}-${id}`, as: id === "b" ? "other" : undefined } })),
    contexts: names.map((name) => ({ name, context: { cluster: name, user: name, namespace: `${name}-${id}` } })),
  });
  const files = {
    a: file("a", "one", ["one", "both"]),
    b: file("b", "two", ["two", "both"]),
    pointer: { "current-context": "both" },
    empty: "",
    ".kube/config": file("home", "one", ["one"]),
  };

  test.each([
    ["a b", "", "one.a"],
    ["b a", "", "two.b"],
    ["absent  empty a a", "", "one.a"],
    ["pointer a b", "", "both.a"],
    ["pointer b a", "", "both.b"],
    ["a b", "--context=two", "two.b"],
    ["a b", "--cluster=two --user=both --namespace=flag", "two.b"],
    ["a", "--kubeconfig=@b", "two.b"],
    ["", "", "one.home"],
    ["a", "--kubeconfig=@absent", /no such file/],
    ["a", "--context=two", /no context "two"/],
    ["a", "--cluster=two", /no cluster "two"/],
    ["a", "--user=two", /no user "two"/],
    ["pointer", "", /no context "both"/],
    ["absent", "", /no cluster is configured/],
  ])("KUBECONFIG=%s %s", async (list, flags, expected) => {
    const path = folder(files);
    const paths = list.split(" ").map((name) => name && path(name));
    const env = { HOME: path("."), KUBECONFIG: paths.join(delimiter) };
    const args = flags ? flags.replace(/@(.+)/, (_, name) => path(name)).split(" ") : [];
    // `config view` heeds --context alone, so the other flags are put to kubectl as an edit of that context.
    const edits = args.filter((arg) => /^--(cluster|user|namespace)=/.test(arg));
    const ours = () => load(args, env);
    if (expected instanceof RegExp) expect(ours).toThrow(expected);
    const connection = expected instanceof RegExp ? undefined : ours();
    if (edits.length > 0) await kubectl(["config", "set-context", "--current", ...edits], env);
    const rest = args.filter((arg) => !edits.includes(arg));
    const theirs = await kubectl(["config", "view", "--minify", "--raw", "-o=json", ...rest], env);
    expect(theirs.code, theirs.stderr).toBe(connection ? 0 : 1);
    if (!connection) return;
    const { clusters, users, contexts } = JSON.parse(theirs.stdout);
    expect(connection.server).toBe(`https://${String(expected)}.test`);
    expect(connection.server).toBe(clusters[0].cluster.server);
    expect(connection.namespace).toBe(contexts[0].context.namespace);
    expect(connection.credentials()).toEqual({ authorization: `Bearer ${users[0].user.token}` });
    expect(connection.headers?.["Impersonate-User"]).toBe(users[0].user.as);
  });
});

describe.concurrent("credentials over time", () => {
  const many = async (transport: Transport) => [
    ...new Set(await Promise.all(Array.from({ length: 20 }, () => whoami(transport)))),
  ];
  function withPlugin(status: object) {
    const path = folder({ plugin: PLUGIN, reply: reply(status), config: kubeconfig(exec()) });
    const answer = (next: object) => writeFileSync(path("reply"), reply(next));
    return { path, answer, connection: load([], { KUBECONFIG: path("config") }) };
  }

  test("a plugin that gives no expiry runs once for all requests, and once more after a 401", async () => {
    const { path, answer, connection } = withPlugin({ token: "revoked" });
    await connection.credentials();
    answer({ token: cluster.tokens.admin });
    const transport = open(connection);
    expect([await many(transport), await many(transport)]).toEqual([["admin"], ["admin"]]);
    expect(runs(path)).toHaveLength(2);
  });

  test("a second 401 is the answer", async () => {
    const { path, connection } = withPlugin({ token: "wrong" });
    await expect(whoami(open(connection))).rejects.toThrow("HTTP 401");
    expect(runs(path)).toHaveLength(2);
  });

  test("a plugin's failure is not kept, and its expired certificate is replaced on new connections", async () => {
    const certificate = (user: string, expirationTimestamp: string) => {
      const { cert, key } = cluster.certificateFor(user);
      return { clientCertificateData: cert, clientKeyData: key, expirationTimestamp };
    };
    const { path, answer, connection } = withPlugin({});
    const transport = open(connection);
    await expect(whoami(transport)).rejects.toMatchObject({ code: "CredentialPluginFailed" });
    answer(certificate("old", "2001-01-01T00:00:00Z"));
    expect(await whoami(transport)).toBe("old");
    answer(certificate("new", "2999-01-01T00:00:00Z"));
    expect([await whoami(transport), await whoami(transport)]).toEqual(["new", "new"]);
    expect(runs(path)).toHaveLength(3);
  });

  test("in a pod, a rotated token is picked up at the first 401", async () => {
    await cluster.kubectl(["create", "serviceaccount", "robot"]);
    const path = folder({ token: "expired", "ca.crt": cluster.ca, namespace: "default" });
    const env = { HOME: path("."), KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(port()) };
    const transport = open(loadConnectionWith({}, env, path(".")));
    await expect(whoami(transport)).rejects.toThrow("HTTP 401");
    writeFileSync(path("token"), await cluster.kubectl(["create", "token", "robot"]));
    expect(await many(transport)).toEqual(["system:serviceaccount:default:robot"]);
  });

  test("a kubeconfig from a Secret, and a client-node KubeConfig, connect with a certificate", async () => {
    const text = readFileSync(cluster.kubeconfigFor({ certificate: cluster.certificateFor("ann") }), "utf8");
    const config = new KubeConfig();
    config.loadFromString(text);
    expect(await whoami(open(connectionFromData(text)))).toBe("ann");
    expect(await whoami(open(connectionFromKubeConfig(config)))).toBe("ann");
  });

  test("client-node's plugin is not run for each request, nor asked once the context has been switched", async () => {
    const { path } = withPlugin({ token: cluster.tokens.limited });
    const config = new KubeConfig();
    config.loadFromString(stringify(kubeconfig(exec({ command: path("plugin") }))));
    const [used, unused] = [open(connectionFromKubeConfig(config)), open(connectionFromKubeConfig(config))];
    expect([await many(used), await many(used)]).toEqual([["limited"], ["limited"]]);
    config.setCurrentContext("other");
    await expect(whoami(unused)).rejects.toThrow("switched away");
    expect(readFileSync(path("runs"), "utf8").trim().split("\n")).toHaveLength(1);
  });
});
