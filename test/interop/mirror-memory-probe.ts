import operator from "../../examples/mirror/operator.js";

// Runs the mirror operator, and prints what it holds on to at each SIGUSR2. Needs --expose-gc.
process.on("SIGUSR2", () => {
  for (let round = 0; round < 3; round++) globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  console.log(`holds ${heapUsed + arrayBuffers} bytes`);
});
const running = await operator.start({ kubeconfig: process.argv[2], logLevel: "warn" });
await running.ready;
console.log("running");
