import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = fileURLToPath(new URL("src", import.meta.url));
// Too slow for `npm test`: they start program after program, or repeat a life for each of its writes.
const slow = [
  "test/cli/{check,dev,init,manifests,plan,run,why,why-tablegroup}.test.ts",
  "test/operator/{election,manifests/rbac}.test.ts",
  "test/resource/versions/cluster.test.ts",
  "test/sweep/*.test.ts",
  "test/testing/control-plane/{control-plane,install-crds}.test.ts",
  "test/testing/scenario/node-test.test.ts",
  "test/testing/sweep/crash-sweep.test.ts",
];
const onCluster = {
  globalSetup: "test/support/global-setup.ts",
  setupFiles: "test/support/each-file.ts",
  testTimeout: 90_000,
  hookTimeout: 90_000,
};

export default defineConfig({
  resolve: {
    alias: [
      { find: /^trueup$/, replacement: `${source}/index.ts` },
      { find: /^trueup\/(\w+)$/, replacement: `${source}/$1/index.ts` },
    ],
  },
  test: {
    // Scenarios spend most of their time waiting for the cluster, so more workers than cores pay off.
    maxWorkers: 4,
    // Loading the framework again for every file would cost more than most tests do.
    isolate: false,
    unstubEnvs: true,
    expect: { poll: { timeout: 30_000, interval: 50 } },
    projects: [
      { extends: true, test: { name: "unit", include: ["src/**/*.test.ts"], testTimeout: 30_000 } },
      {
        extends: true,
        test: {
          name: "cluster",
          include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
          exclude: ["test/interop/**", ...slow],
          ...onCluster,
        },
      },
      { extends: true, test: { name: "slow", include: slow, ...onCluster } },
      {
        extends: true,
        // One file at a time: some are heavy, and others measure time.
        test: {
          name: "interop",
          include: ["test/interop/**/*.test.ts"],
          fileParallelism: false,
          ...onCluster,
        },
      },
    ],
  },
});
