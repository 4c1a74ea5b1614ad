import { getHeapSpaceStatistics } from "node:v8";
import { connect } from "../../dist/client/connect.js";

// Sends requests as a busy operator does, and prints by how much each one has made V8's old generation grow.
// Needs --expose-gc.
const [lanes, requestsInLane] = [16, 500];
const client = await connect({ kubeconfig: process.argv[2] });
const burst = () =>
  Promise.all(
    Array.from({ length: lanes }, async () => {
      for (let sent = 0; sent < requestsInLane; sent++) await client.text("/version");
    }),
  );
const oldBytes = () => getHeapSpaceStatistics().find((space) => space.space_name === "old_space").space_used_size;

await burst();
globalThis.gc();
const before = oldBytes();
let peak = before;
const sampling = setInterval(() => (peak = Math.max(peak, oldBytes())), 10);
await burst();
clearInterval(sampling);
console.log((peak - before) / (lanes * requestsInLane));
await client.close();
