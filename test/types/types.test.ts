import { join } from "node:path";
import { expect, test } from "vitest";
import { root, start } from "../support/cluster.js";

test("every *.test-d.ts compiles, with an error exactly where it expects one", async () => {
  const { code, stdout } = await start(join(root, "node_modules/.bin/tsc"), ["-p", "test/types", "--listFiles"]);
  expect(stdout.split("\n").filter((line) => /error TS\d/.test(line))).toEqual([]);
  expect(stdout).toContain("controller.test-d.ts");
  expect(code).toBe(0);
});
