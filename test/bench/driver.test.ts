import { ConfigMap } from "trueup/kinds";
import { test } from "vitest";
import { Driver } from "../../bench/driver.js";
import benchOperator, { Bundle } from "../../bench/operator.js";
import { scenario } from "../support/scenario.js";

test("the benchmark's driver accepts the right end state and no other", async (t) => {
  const s = await scenario(t, benchOperator);
  const driver = new Driver(s.client, s.namespace);
  await driver.create("a", 2);
  await driver.edit("a");
  await s.ready(Bundle, "a");
  await s.stop();
  await driver.verify();

  await s.apply(ConfigMap, { metadata: { name: "stray" } });
  await t.expect(driver.verify()).rejects.toThrow(/ConfigMap stray .* should not exist/);
  await s.delete(ConfigMap, "stray");
  await s.delete(ConfigMap, "a-1");
  await t.expect(driver.verify()).rejects.toThrow("ConfigMap a-1 is missing");
  await s.patch(ConfigMap, "a-0", { data: { revision: "0" } });
  await t.expect(driver.verify()).rejects.toThrow(/ConfigMap a-0 .* should be .*"revision":"1"/);
  await driver.edit("a");
  await t.expect(driver.verify()).rejects.toThrow("Bundle a is not Ready");
});
