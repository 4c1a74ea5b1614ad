import { expect, test } from "vitest";
import { kubeconfig, start } from "../support/cluster.js";

test("a client loads neither undici's fetch nor the copy of undici inside Node", async () => {
  const program = `
    import { createRequire } from "node:module";
    import { connect } from "trueup";
    const client = await connect({ kubeconfig: process.argv[1] });
    await client.text("/version");
    await client.close();
    const loaded = [...Object.keys(createRequire(import.meta.url).cache), ...process.moduleLoadList];
    console.log(JSON.stringify(loaded.filter((name) => name.includes("undici"))));`;
  const { stdout } = await start(process.execPath, ["--input-type=module", "--eval", program, kubeconfig]);
  const loaded = JSON.parse(stdout);
  expect(loaded).toContainEqual(expect.stringMatching(/pool\.js$/));
  expect(loaded.filter((name) => /fetch\/index|websocket|deps\/undici/.test(name))).toEqual([]);
});
