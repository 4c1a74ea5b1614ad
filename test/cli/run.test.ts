import { join } from "node:path";
import { describe, test } from "vitest";
import { ConfigMap } from "../../src/kinds/index.js";
import { strictHealth } from "../../src/status/health.js";
import { client, kubeconfig, newNamespace, root, trueup } from "../support/cluster.js";
import { Farewell, Greeting } from "./greeter/resources.js";
import { project } from "./project.js";

const greeter = join(root, "test/cli/greeter/operator.ts");

async function create(kind, namespace) {
  const key = { namespace, name: kind.plural };
  await client.create(kind, { metadata: key, spec: { text: "hello" } });
  return async () => strictHealth(await client.get(kind, key), kind).health;
}

describe("trueup run", () => {
  test.for(["SIGTERM", "SIGINT"])("reconciles, logs JSON, and exits 0 on %s", async (signal, { expect }) => {
    const namespace = await newNamespace();
    const health = await create(Greeting, namespace);
    const command = trueup(["run", greeter, "--kubeconfig", kubeconfig, "--namespace", namespace], {
      env: { KUBECONFIG: join(root, "no-such-kubeconfig") },
    });
    await expect.poll(health, { timeout: 80_000 }).toBe("Current");
    const { code, stderr } = await command.kill(signal);
    expect(code).toBe(0);
    for (const line of stderr.trim().split("\n")) expect(JSON.parse(line)).toHaveProperty("level");
  });

  test("keeps to the namespaces and controllers that it is given", async ({ expect }) => {
    const [first, second, other] = await Promise.all([newNamespace(), newNamespace(), newNamespace()]);
    await create(Greeting, other);
    await create(Farewell, first);
    const served = [await create(Greeting, first), await create(Greeting, second)];
    const command = trueup(["run", greeter, "--namespace", first, "--namespace", second, "--controllers", "greeting"]);
    for (const health of served) await expect.poll(health, { timeout: 80_000 }).toBe("Current");
    await command.kill();
    expect(await client.find(ConfigMap, { namespace: other, name: "greetings" })).toBeUndefined();
    expect(await client.find(ConfigMap, { namespace: first, name: "farewells" })).toBeUndefined();
  });

  test("waits for a pass at the first signal, and not at the second", async ({ expect }) => {
    const cwd = project({
      "operator.ts": `
        import { controller, one, operator } from "trueup";
        import { ConfigMap } from "trueup/kinds";
        import { Greeting } from ${JSON.stringify(join(root, "test/cli/greeter/resources.ts"))};
        process.on("SIGTERM", () => setTimeout(() => console.log("still here"), 200));
        const stuck = controller(Greeting, {
          children: { card: one(ConfigMap) },
          resolve: () => new Promise(() => console.log("in a pass")),
          build: () => ({ card: null }),
        });
        export default operator({ name: "stuck", controllers: [stuck] });
      `,
    });
    const namespace = await newNamespace();
    await create(Greeting, namespace);
    const command = trueup(["run", "operator.ts", "--namespace", namespace], { cwd });
    await command.waitFor("in a pass");
    void command.kill("SIGTERM");
    await command.waitFor("still here");
    expect(await command.kill("SIGINT")).toMatchObject({ code: 130 });
  });

  test.for([
    [["--kubeconfig", "no-such-file"], /^error: .*no-such-file.*\n$/],
    [["--context", "no-such-context"], /^error: .*no-such-context.*\n$/],
    [["--controllers", "greeting,typo"], /^error: .*typo.*\n$/],
  ])("names what is wrong with %j in one line", async ([flags, message], { expect }) => {
    const result = await trueup(["run", greeter, "--namespace", await newNamespace(), ...flags]);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  });
});
