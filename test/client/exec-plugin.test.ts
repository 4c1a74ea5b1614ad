import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { execCredentials } from "../../src/client/exec-plugin.js";
import { client, clientCertificate, fromSource, root, start } from "../support/cluster.js";
import { admin, configOf, connectWith, realCluster, whoIs, writeFiles } from "./fixtures.js";

const v1 = "client.authentication.k8s.io/v1";
const administrator = (await whoIs(client)).username;
const credential = (status, apiVersion = v1) => JSON.stringify({ apiVersion, kind: "ExecCredential", status });
const printing = 'here=$(dirname "$0"); echo "$1|$FLAVOUR|$KUBERNETES_EXEC_INFO" >>"$here/runs"; cat "$here/output"';
const hanging = 'sleep 300 & echo $! >"$(dirname "$0")/pid"; wait';

async function withPlugin(t, { output = "", script = printing, exec, cluster }) {
  const files = { output, plugin: `#!/bin/sh\n${script}\n` };
  const user = { exec: { apiVersion: v1, command: "./plugin", ...exec } };
  const connected = await connectWith(t, { files, user, cluster });
  return { ...connected, runs: () => readFileSync(connected.path("runs"), "utf8").trim().split("\n") };
}

/** A killed process stays listed until something reaps it. */
async function isRunning(pid) {
  return /^\s*[^Z\s]/.test((await start("ps", ["-o", "stat=", "-p", pid])).stdout);
}

describe.concurrent("an exec plugin", () => {
  test.for([v1, `${v1}beta1`])(
    "of %s runs once for many requests, and is told what kubectl tells it",
    async (apiVersion, t) => {
      const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "x" } }];
      const plugin = await withPlugin(t, {
        output: credential(admin, apiVersion),
        cluster: { ...realCluster, extensions },
        exec: { apiVersion, args: ["a b; $c"], env: [{ name: "FLAVOUR", value: "mint" }], provideClusterInfo: true },
      });
      await Promise.all(Array.from({ length: 10 }, () => whoIs(plugin.client)));
      t.expect((await whoIs(plugin.client)).username).toBe(administrator);
      t.expect(plugin.runs()).toHaveLength(1);
      const [argument, flavour, info] = plugin.runs()[0].split("|");
      t.expect([argument, flavour]).toEqual(["a b; $c", "mint"]);
      t.expect(JSON.parse(info)).toEqual({
        apiVersion,
        kind: "ExecCredential",
        spec: { interactive: false, cluster: { ...realCluster, config: { audience: "x" } } },
      });
    },
  );

  test("runs again when its certificate expires while idle", async (t) => {
    const [old, next] = await Promise.all([clientCertificate("old"), clientCertificate("new")]);
    const statusOf = ({ cert, key }) => ({ clientCertificateData: cert, clientKeyData: key });
    const expiry = Date.now() + 2000;
    const plugin = await withPlugin(t, {
      output: credential({ ...statusOf(old), expirationTimestamp: new Date(expiry) }),
    });
    t.expect((await whoIs(plugin.client)).username).toBe("old");
    writeFileSync(plugin.path("output"), credential(statusOf(next)));
    await sleep(Math.max(0, expiry - Date.now()));
    t.expect((await whoIs(plugin.client)).username).toBe("new");
  });

  test("runs once more when the server refuses its token, however many requests were refused", async (t) => {
    const script = `${printing}; echo '${credential(admin)}' >"$here/output"`;
    const plugin = await withPlugin(t, { output: credential({ token: "revoked" }), script });
    await Promise.all(Array.from({ length: 10 }, () => whoIs(plugin.client)));
    t.expect(plugin.runs()).toHaveLength(2);
  });

  test.for([
    [
      { exec: { command: "./absent", installHint: "Install it with brew." } },
      "absent: not found. Install it with brew.",
    ],
    [{ script: "echo hunter2; exit 3" }, "exited with code 3"],
    [{ script: "yes hunter2 2>/dev/null" }, "printed more than 1 MiB"],
    [{ output: "hunter2" }, "did not print an ExecCredential"],
    [{ output: credential({}) }, "neither a token nor a client certificate"],
    [{ output: credential({ token: "hunter2" }, `${v1}beta1`) }, `the kubeconfig asks for ${v1}`],
    [{ output: credential({ token: "hunter2", expirationTimestamp: "soon" }) }, "not a time"],
  ])("that fails is named with the cause, and not quoted (%#)", async ([setup, cause], t) => {
    const error = await whoIs((await withPlugin(t, setup)).client).catch((thrown) => thrown);
    t.expect(error).toMatchObject({ name: "ConnectionError", message: t.expect.stringContaining(cause) });
    t.expect(error.message).not.toContain("hunter2");
  });

  test("that hangs is killed at its deadline", async (t) => {
    const plugin = { command: "sleep", args: ["300"], env: process.env, apiVersion: v1, timeoutSeconds: 0.2 };
    await t.expect(execCredentials(plugin).renew()).rejects.toThrow("exec plugin sleep: did not finish within 0.2 s");
  });

  test("that hangs does not hold a request past its deadline, and goes at close with what it started", async (t) => {
    const plugin = await withPlugin(t, { script: hanging });
    await t.expect(whoIs(plugin.client, { timeoutSeconds: 0.2 })).rejects.toThrow("no credentials came");
    const pid = () => (existsSync(plugin.path("pid")) ? readFileSync(plugin.path("pid"), "utf8").trim() : "");
    await t.expect.poll(pid).not.toBe("");
    t.expect(await isRunning(pid())).toBe(true);
    await plugin.client.close();
    await t.expect.poll(() => isRunning(pid())).toBe(false);
  });

  test("and a watch leave nothing that keeps the process alive after close", async (t) => {
    const path = writeFiles(t, {
      config: configOf({ user: { exec: { apiVersion: v1, command: "echo", args: [credential(admin)] } } }),
      "main.mts": `
        import { connect } from ${JSON.stringify(`${root}src/client/connect.ts`)};
        const kind = { apiVersion: "v1", kind: "Namespace", plural: "namespaces" };
        const client = await connect({ kubeconfig: process.argv[2] });
        const { resourceVersion } = await client.list(kind);
        await new Promise((onOpen) => client.watch(kind, { resourceVersion, onOpen }).next().catch(() => {}));
        await client.close();
        setTimeout(() => { console.log("still alive:", process.getActiveResourcesInfo()); }, 5000).unref();`,
    });
    const result = await start(process.execPath, [...fromSource, path("main.mts"), path("config")]);
    t.expect(result).toMatchObject({ code: 0, stdout: "", stderr: "" });
  });
});
