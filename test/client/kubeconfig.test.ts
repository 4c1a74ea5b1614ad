import { writeFileSync } from "node:fs";
import { createServer, request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { connect as dial, createServer as createTcpServer } from "node:net";
import { delimiter } from "node:path";
import { describe, test, vi } from "vitest";
import { stringify } from "yaml";
import { connect } from "../../src/client/connect.js";
import { HttpClient } from "../../src/client/http-client.js";
import { loadTarget } from "../../src/client/load-target.js";
import { ConfigMap } from "../../src/kinds/index.js";
import {
  certificateAuthority,
  client,
  clientCertificate,
  newNamespace,
  serviceAccountKubeconfig,
} from "../support/cluster.js";
import {
  admin,
  base64,
  configOf,
  connectFor,
  connectWith,
  follow,
  listen,
  realCluster,
  tokenOf,
  whoIs,
  writeFiles,
} from "./fixtures.js";

const real = new URL(client.server);
const administrator = (await whoIs(client)).username;
const namespace = await newNamespace("client");
const tokenFor = async (name) => tokenOf(await serviceAccountKubeconfig({ namespace, name }));
const account = (name) => `system:serviceaccount:${namespace}:${name}`;
const nameOf = async (someone) => (await whoIs(someone)).username;

async function connectIn(t, surroundings, options = {}) {
  const target = await loadTarget(options, {
    env: {},
    home: "/nonexistent",
    serviceAccountDirectory: "/nonexistent",
    ...surroundings,
  });
  const connected = new HttpClient(target);
  t.onTestFinished(() => connected.close());
  return connected;
}

/** A forward proxy that takes every request to `port` on loopback, whatever host it names. */
async function forwardProxy(t, port = real.port) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push({ target: request.url });
    const options = {
      host: "127.0.0.1",
      port,
      path: new URL(request.url).pathname,
      method: request.method,
      headers: request.headers,
    };
    request.pipe(httpRequest(options, (answer) => answer.pipe(response.writeHead(answer.statusCode))));
  }).on("connect", (request, socket) => {
    seen.push({ target: request.url, authorization: request.headers["proxy-authorization"] });
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    splice(socket, port);
  });
  return { seen, address: await listen(t, server) };
}

function splice(socket, port) {
  const upstream = dial(port, "127.0.0.1").on("error", () => socket.destroy());
  socket.on("error", () => {}).on("close", () => upstream.destroy());
  socket.pipe(upstream).pipe(socket);
}

/** The API server over plain http, under `prefix`. */
function plainGateway(t, prefix) {
  const server = createServer((request, response) => {
    if (!request.url.startsWith(`${prefix}/`)) return response.writeHead(404).end();
    const options = {
      method: request.method,
      headers: { ...request.headers, host: real.host },
      ca: certificateAuthority,
    };
    const upstream = httpsRequest(real.origin + request.url.slice(prefix.length), options, (answer) => {
      response.writeHead(answer.statusCode).flushHeaders();
      answer.pipe(response);
    });
    response.on("close", () => upstream.destroy());
    request.pipe(upstream.on("error", () => response.destroy()));
  });
  return listen(t, server);
}

describe.concurrent("connecting", () => {
  test("with a client certificate, in place or in files relative to the kubeconfig", async (t) => {
    const { cert, key } = await clientCertificate("carol", ["ops"]);
    const inline = await connectWith(t, {
      user: { "client-certificate-data": base64(cert), "client-key-data": base64(key) },
    });
    t.expect(await whoIs(inline.client)).toMatchObject({ username: "carol", groups: ["ops", "system:authenticated"] });
    const filed = await connectWith(t, {
      files: { "pki/ca": certificateAuthority, "pki/cert": cert, "pki/key": key },
      cluster: { server: client.server, "certificate-authority": "pki/ca" },
      user: { "client-certificate": "./pki/cert", "client-key": "pki/key" },
    });
    t.expect(await nameOf(filed.client)).toBe("carol");
  });

  test("KUBECONFIG merges files: the first to define a name wins, and each has its own directory", async (t) => {
    const path = writeFiles(t, {
      empty: "",
      "one/config": {
        "current-context": "work",
        users: [{ name: "main", user: { tokenFile: "token" } }],
        clusters: null,
      },
      "one/token": `${await tokenFor("first")}\r\n`,
      "two/ca": certificateAuthority,
      "two/config": {
        ...configOf({ cluster: { server: client.server, "certificate-authority": "ca" } }),
        contexts: [
          { name: "main", context: { cluster: "main", user: "main" } },
          { name: "work", context: { cluster: "main", user: "main", namespace: "team" } },
        ],
      },
    });
    const env = {
      KUBECONFIG: [path("absent"), "", path("empty"), path("one/config"), path("two/config")].join(delimiter),
    };
    const merged = await connectIn(t, { env });
    t.expect([await nameOf(merged), merged.namespace]).toEqual([account("first"), "team"]);
    t.expect((await connectIn(t, { env }, { context: "main" })).namespace).toBe("default");
    t.expect(await nameOf(await connectIn(t, { env }, { kubeconfig: path("two/config") }))).toBe(administrator);
  });

  test("in a pod, else from the home directory, else not at all", async (t) => {
    const path = writeFiles(t, {
      token: await tokenFor("pod"),
      "ca.crt": certificateAuthority,
      namespace,
      ".kube/config": configOf(),
    });
    const env = { KUBERNETES_SERVICE_HOST: real.hostname, KUBERNETES_SERVICE_PORT: real.port };
    const places = { home: path("."), serviceAccountDirectory: path(".") };
    const inPod = await connectIn(t, { ...places, env });
    t.expect([await nameOf(inPod), inPod.namespace]).toEqual([account("pod"), namespace]);
    t.expect(await nameOf(await connectIn(t, places))).toBe(administrator);
    await t.expect(connectIn(t, { env })).rejects.toThrow("automountServiceAccountToken");
    await t.expect(connectIn(t, {})).rejects.toThrow("No cluster is configured");
    await t
      .expect(connectIn(t, { ...places, env: { KUBECONFIG: path("typo") } }))
      .rejects.toThrow("no file that exists");
    await t.expect(connectIn(t, places, { kubeconfig: "" })).rejects.toThrow("file name is empty");
  });

  test("as someone else", async (t) => {
    const extra = { "example.com/scope(s)": ["a", "b"] };
    const user = { ...admin, as: "zoë 张", "as-uid": "7", "as-groups": ["x, y", "z"], "as-user-extra": extra };
    t.expect(await whoIs((await connectWith(t, { user })).client)).toEqual({
      username: "zoë 张",
      uid: "7",
      groups: ["x, y", "z", "system:authenticated"],
      extra,
    });
  });

  test("the server's certificate is checked, against tls-server-name if that is set", async (t) => {
    const attempt = async (cluster) => nameOf((await connectWith(t, { cluster })).client);
    await t.expect(attempt({ server: client.server })).rejects.toThrow(/no answer .*certificate/);
    await t.expect(attempt({ ...realCluster, "tls-server-name": "other.invalid" })).rejects.toThrow("other.invalid");
    t.expect(await attempt({ ...realCluster, "tls-server-name": "localhost" })).toBe(administrator);
    t.expect(await attempt({ server: real.host, "insecure-skip-tls-verify": true })).toBe(administrator);
  });

  test("through proxy-url, with its password", async (t) => {
    const { seen, address } = await forwardProxy(t);
    const cluster = { ...realCluster, "proxy-url": `http://me:p%40ss@${address}` };
    const { client: tunnelled } = await connectWith(t, { cluster });
    t.expect(await nameOf(tunnelled)).toBe(administrator);
    t.expect(seen).toEqual([{ target: real.host, authorization: `Basic ${base64("me:p@ss")}` }]);
    const { resourceVersion } = await tunnelled.list(ConfigMap, { namespace });
    const { names } = await follow(tunnelled, ConfigMap, { namespace, resourceVersion });
    await tunnelled.create(ConfigMap, { metadata: { namespace, name: "tunnelled" } });
    await t.expect.poll(names).toContain("tunnelled");
  });

  test("through a SOCKS5 proxy", async (t) => {
    let tunnels = 0;
    const socks = createTcpServer((socket) =>
      socket.once("data", () => {
        socket.write(Buffer.from([5, 0]));
        socket.once("data", () => {
          tunnels++;
          socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
          splice(socket, real.port);
        });
      }),
    );
    const cluster = { ...realCluster, "proxy-url": `socks5://${await listen(t, socks)}` };
    t.expect([await nameOf((await connectWith(t, { cluster })).client), tunnels]).toEqual([administrator, 1]);
  });

  test("through HTTPS_PROXY", async (t) => {
    const { seen, address } = await forwardProxy(t);
    const cluster = { ...realCluster, server: "https://cluster.invalid", "tls-server-name": "localhost" };
    const env = { KUBECONFIG: writeFiles(t, { config: configOf({ cluster }) })("config"), HTTPS_PROXY: address };
    t.expect(await nameOf(await connectIn(t, { env }))).toBe(administrator);
    t.expect(seen).toMatchObject([{ target: "cluster.invalid:443" }]);
  });

  test("over plain http with a path prefix, which carries credentials on loopback only", async (t) => {
    const gateway = await plainGateway(t, "/k8s/clusters/c-1");
    const { client: near } = await connectWith(t, { cluster: { server: `http://${gateway}/k8s/clusters/c-1/` } });
    t.expect([await nameOf(near), near.server]).toEqual([administrator, `http://${gateway}/k8s/clusters/c-1`]);

    const { address } = await forwardProxy(t, gateway.split(":")[1]);
    const cluster = { server: "http://cluster.invalid/k8s/clusters/c-1", "proxy-url": `http://${address}` };
    await t.expect(nameOf((await connectWith(t, { cluster })).client)).rejects.toThrow(/system:anonymous|Unauthorized/);
  });

  test("a token file is read again when the server refuses its token", async (t) => {
    const codes = [];
    const entries = { files: { token: "expired" }, user: { tokenFile: "token" } };
    const { client: rotating, path } = await connectWith(t, entries, { onRequest: ({ code }) => codes.push(code) });
    await t.expect(nameOf(rotating)).rejects.toMatchObject({ code: 401 });
    await nameOf(rotating).catch(() => {});
    writeFileSync(path("token"), await tokenFor("next"));
    t.expect(await nameOf(rotating)).toBe(account("next"));
    t.expect(codes).toEqual([401, 401, 401, 401, 401, 201]);
  });

  test.for([
    ["with bare carriage returns", (text) => text.replaceAll("\n", "\r")],
    ["as Windows saves it", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
    [
      "with markers, comments and unknown fields",
      (text) => `---\n# mine\n${text}preferences: {}\nextensions: null\n---\n`,
    ],
    [
      "with empty fields",
      (text) => text.replace("      token:", '      tokenFile: ""\n      exec: null\n      token:'),
    ],
    [
      "with a YAML 1.1 boolean",
      (text) => text.replace("      server:", "      insecure-skip-tls-verify: no\n      server:"),
    ],
  ])("from a kubeconfig %s", async ([, change], t) => {
    const text = stringify(configOf());
    t.expect(change(text)).not.toBe(text);
    const kubeconfig = writeFiles(t, { config: change(text) })("config");
    t.expect(await nameOf(await connectFor(t, { kubeconfig }))).toBe(administrator);
  });

  const secret = "hunter2";
  const pem = `-----BEGIN PRIVATE KEY-----\n${secret}\n-----END PRIVATE KEY-----`;
  test.for([
    [`users:\n- user:\n    token: "${secret}\n`, "invalid YAML at line"],
    [`users:\n- user:\n    token: *${secret}\n`, "an alias"],
    [secret, "the document: expected object, received string"],
    [configOf({ user: { token: [secret] } }), "users[0].user.token: expected string, received array"],
    [configOf({ user: { token: `${secret}\nmore` } }), 'user "main": the token holds a line break'],
    [configOf({ user: { tokenFile: "absent" } }), "cannot read token file"],
    [configOf({ user: { "client-key": pem } }), "a file's content, not its path"],
    [configOf({ user: { "client-key-data": base64(pem) } }), "must be given together"],
    [configOf({ user: { "client-key-data": secret, "client-certificate-data": secret } }), "not a matching pair"],
    [configOf({ user: { "as-groups": ["a"] } }), 'need "as"'],
    [configOf({ user: { "auth-provider": { config: { "id-token": secret } } } }), "auth-provider is not supported"],
    [configOf({ user: { exec: { command: "a" } } }), "exec.apiVersion must be"],
    [configOf({ cluster: {} }), 'cluster "main": server is not set'],
    [configOf({ cluster: { server: `ftp://me:${secret}@127.0.0.1` } }), "not an http or https URL"],
    [configOf({ cluster: { ...realCluster, "proxy-url": `ftp://me:${secret}@127.0.0.1` } }), "proxy-url is not"],
    [configOf({ cluster: { ...realCluster, "insecure-skip-tls-verify": true } }), "not both"],
    [configOf({ cluster: { ...realCluster, "certificate-authority-data": secret } }), "not a PEM certificate"],
    [{ ...configOf(), "current-context": "mian" }, 'no context is named "mian" (defined: "main")'],
    [{ ...configOf(), "current-context": "" }, "current-context is not set"],
    [{ ...configOf(), users: [{ name: "a" }, { name: "a" }] }, 'two users are named "a"'],
  ])("a bad kubeconfig is named with its fault, and no secret (%#)", async ([config, fault], t) => {
    const kubeconfig = writeFiles(t, { config })("config");
    const error = await connect({ kubeconfig }).catch((thrown) => thrown);
    t.expect(error.message).toContain(`kubeconfig ${kubeconfig}: `);
    t.expect(error.message).toContain(fault);
    t.expect([error.message.includes(secret), error.cause]).toEqual([false, undefined]);
  });
});

describe("after a minute of idleness", () => {
  function idle(t) {
    t.onTestFinished(() => vi.useRealTimers());
    vi.setSystemTime(Date.now() + 61_000);
  }

  test("a pod's rotated token is used, and one caught in mid-rotation is not missed", async (t) => {
    const path = writeFiles(t, { token: await tokenFor("old"), "ca.crt": certificateAuthority });
    const env = { KUBERNETES_SERVICE_HOST: real.hostname, KUBERNETES_SERVICE_PORT: real.port };
    const inPod = await connectIn(t, { env, serviceAccountDirectory: path(".") });
    writeFileSync(path("token"), "");
    idle(t);
    t.expect(await nameOf(inPod)).toBe(account("old"));
    writeFileSync(path("token"), await tokenFor("new"));
    idle(t);
    t.expect(await nameOf(inPod)).toBe(account("new"));
  });

  test("a rotated certificate is used", async (t) => {
    const [files, next] = await Promise.all([clientCertificate("old"), clientCertificate("new")]);
    const { client: rotating, path } = await connectWith(t, {
      files,
      user: { "client-certificate": "cert", "client-key": "key" },
    });
    t.expect(await nameOf(rotating)).toBe("old");
    for (const [name, pem] of Object.entries(next)) writeFileSync(path(name), pem);
    idle(t);
    t.expect(await nameOf(rotating)).toBe("new");
  });
});
