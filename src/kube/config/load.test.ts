import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, afterEach, describe, expect, test, vi } from "vitest";
import { connectionFromData, loadConnection, loadConnectionWith } from "./load.ts";

const root = mkdtempSync(join(tmpdir(), "lastrites-config-"));
afterAll(() => rmSync(root, { recursive: true }));
afterEach(() => void vi.useRealTimers());

function write(name: string, content: string | Buffer) {
  const path = join(root, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

const config = (user = "token: s3cret", cluster = "") => `current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://api.test", ${cluster}}}]
users: [{name: u, user: {${user}}}]
`;
const load = (text: string | Buffer, flags = {}) => loadConnection({ kubeconfig: write("config", text), ...flags }, {});

function failure(action: () => unknown) {
  try {
    action();
  } catch (error: any) {
    return error;
  }
  throw new Error("it did not throw");
}

test("with no configuration it fails, and says where it looked", () => {
  expect(failure(() => loadConnection({}, { HOME: root }))).toMatchObject({
    code: "NoKubeconfig",
    message: expect.stringContaining(join(root, ".kube", "config")),
  });
});

test.each([
  ["a byte order mark and CRLF", `\uFEFF${config().replaceAll("\n", "\r\n")}`],
  ["document markers", `---\n${config()}---\n`],
  ["null lists and unknown fields", `preferences: {}\nextensions: null\n${config("token: s3cret, exec: null")}`],
  ["a merge key", `shared: &shared {token: s3cret}\n${config("<<: *shared")}`],
  ["a repeated key", config("token: old, token: s3cret")],
  ["a token with its line end", config('token: "s3cret\\n"')],
  ["a date for a name", config().replaceAll(/: c\b/g, ": 2024-01-02")],
])("reads a file with %s", (_, text) => {
  const connection = load(text);
  expect([connection.server, connection.credentials()]).toEqual([
    "https://api.test",
    { authorization: "Bearer s3cret" },
  ]);
});

test.each([
  [config('token: "s3cret'), /config, line \d: not valid YAML/],
  [config("token: *s3cret"), /alias has no anchor/],
  [config("token: [s3cret]"), /config, line 4: users\[0\].user.token must be text/],
  [config("token: 123"), /line 4: .* put it in quotes/],
  [config('token: "s3cret\\nmore"'), /the token holds a line break/],
  ["s3cret", /line 1: a kubeconfig must be a mapping/],
  ["kind: Secret\ndata: {a: s3cret}", /this is not a kubeconfig/],
  ["users:\n- name: a\n- name: a", /line 3: users\[1\].name repeats the name "a"/],
  [Buffer.from(`\uFEFF${config()}`, "utf16le"), /save it as UTF-8/],
  [config().replace("context: c", "context: d"), /has no context "d"; it has "c"/],
  [config().replace("cluster: c", "cluster: d"), /has no cluster "d"/],
  [config().replace("current-context: c", ""), /no current-context is set/],
  [config().replace("https://", "ftp://me:s3cret@"), /must be an https:\/\/ or http:\/\/ URL/],
  [config("client-certificate-data: s3cret"), /client-certificate-data is not PEM in base64/],
  [config('client-certificate: "-----BEGIN\\ns3cret"'), /content, not a path/],
  [config("tokenFile: absent"), /cannot read the token file .*absent: no such file/],
  [config("auth-provider: {name: gcp}"), /gke-gcloud-auth-plugin/],
  [config(`auth-provider: {name: oidc, config: {id-token: a.${btoa('{"exp":1}')}.s3cret}}`), /has expired/],
])("names the cause and quotes no credential: %#", (text, message) => {
  const error = failure(() => load(text));
  expect(error.message).toMatch(message);
  expect([error.name, error.cause]).toEqual(["LastritesError", undefined]);
  expect(error.message).not.toContain("s3cret");
});

test("sends no credentials over plain HTTP", () => {
  const connection = load(config(), { server: "api.test:8001/prefix/" });
  expect([connection.server, connection.credentials()]).toEqual(["http://api.test:8001/prefix", {}]);
});

describe("in a pod", () => {
  const env = { HOME: root, KUBERNETES_SERVICE_HOST: "2001:db8::1", KUBERNETES_SERVICE_PORT: "6443" };
  const mount = (name: string) => {
    write(`${name}/namespace`, "home\n");
    return dirname(write(`${name}/token`, "one\n"));
  };

  test("the namespace is the flag's, else POD_NAMESPACE, else the service account's", () => {
    const folder = mount("namespaces");
    expect(loadConnectionWith({}, env, folder)).toMatchObject({
      server: "https://[2001:db8::1]:6443",
      namespace: "home",
    });
    expect(loadConnectionWith({}, { ...env, POD_NAMESPACE: "pod" }, folder).namespace).toBe("pod");
    expect(loadConnectionWith({ namespace: "flag" }, { ...env, POD_NAMESPACE: "pod" }, folder).namespace).toBe("flag");
  });

  test("a kubeconfig wins, and a broken one is not passed over", () => {
    const folder = mount("kubeconfig");
    const at = (text: string) => loadConnectionWith({}, { ...env, KUBECONFIG: write("in-pod", text) }, folder);
    expect(at(config())).toMatchObject({ server: "https://api.test", namespace: "home" });
    expect(() => at(config().replace("cluster: c", "cluster: d"))).toThrow("no cluster");
    expect(() => at(config().replace("cluster: c,", ""))).toThrow("no server address");
  });

  test("--token wins over the pod's", () => {
    expect(loadConnectionWith({ token: "mine" }, env, mount("flag")).credentials()).toEqual({
      authorization: "Bearer mine",
    });
  });

  test("--server never gets the pod's token", () => {
    const connection = loadConnectionWith({ server: "https://other.test" }, env, mount("server"));
    expect(connection.credentials()).toEqual({});
  });

  test("the token is read again each minute, and kept while its file is away", () => {
    vi.useFakeTimers();
    const connection = loadConnectionWith({}, env, mount("rotation"));
    const path = write("rotation/token", "two");
    expect(connection.credentials()).toEqual({ authorization: "Bearer one" });
    vi.advanceTimersByTime(60_000);
    expect(connection.credentials()).toEqual({ authorization: "Bearer two" });
    rmSync(path);
    vi.advanceTimersByTime(60_000);
    expect(connection.credentials()).toEqual({ authorization: "Bearer two" });
    expect(connection.rejected!({ authorization: "Bearer two" })).toBe(false);
  });
});

describe("a kubeconfig that is data", () => {
  test("may hold a token", () => {
    expect(connectionFromData(config()).credentials()).toEqual({ authorization: "Bearer s3cret" });
  });

  test.each([
    [config("exec: {command: plugin}"), "exec, which would run a program"],
    [config("<<: {exec: {command: plugin}}"), "exec, which would run a program"],
    [config("auth-provider: {name: oidc}"), "auth-provider"],
    [config("token: s3cret, tokenFile: token"), "tokenFile, which would read a file"],
    [config("client-certificate: cert"), "client-certificate, which"],
    [config("client-key: key"), "client-key, which"],
    [config("", "certificate-authority: ca"), "certificate-authority, which"],
  ])("may not reach outside itself: %#", (text, reason) => {
    expect(failure(() => connectionFromData(text))).toMatchObject({
      code: "UnsafeKubeconfig",
      message: expect.stringContaining(reason),
    });
  });

  test("never falls back to our own cluster", () => {
    expect(() => connectionFromData("")).toThrow("no current-context");
  });
});
