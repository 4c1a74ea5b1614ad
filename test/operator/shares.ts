import { Parent } from "../support/resources.js";
import { run } from "../support/engine.js";
import { startFaultProxy } from "../../src/testing/proxy/fault-proxy.js";
import { recordingLog } from "../../src/testing/scenario/recording-log.js";
import { freshListings, whyUnsettled } from "../../src/testing/scenario/unsettled.js";
import { insideOf } from "../../src/operator/start.js";
import { kubeconfig } from "../support/cluster.js";

/** A scenario with no operator of its own. `s.share` starts one behind a proxy of its own. */
export async function sharesScenario(t, options?) {
  const s = await run(t, undefined, options);
  const share = async (operator, selector, { prepare, ...more } = {}) => {
    const proxy = await startFaultProxy({ kubeconfig: options?.kubeconfig ?? kubeconfig });
    prepare?.(proxy);
    const logs = [];
    const namespaces = [s.namespace, ...s.otherNamespaces];
    const log = recordingLog(logs);
    const running = await operator.start({ kubeconfig: proxy.kubeconfig, namespaces, selector, log, ...more });
    t.onTestFinished(() => running.stop({ graceSeconds: 0 }).then(() => proxy.stop()));
    await running.ready;
    const { runtime, loops } = insideOf(running);
    return {
      proxy,
      logs,
      running,
      /** The names of the objects of a kind that it holds in memory. */
      held: (kind) =>
        runtime.cluster.caches.all
          .filter((cache) => cache.kind.kind === kind.kind)
          .flatMap((cache) => [...cache.values()].map(({ metadata }) => metadata.name))
          .sort(),
      remembered: () => loops.reduce((sum, loop) => sum + loop.remembered, 0),
      settled: () => t.expect.poll(() => whyUnsettled(running, freshListings(s.client))).toBeUndefined(),
      writes: () =>
        proxy
          .writes()
          .filter(({ resource }) => resource !== "events")
          .map(({ resource, name }) => `${resource} ${name}`),
      reads: () =>
        proxy.requests
          .filter(({ verb }) => verb === "get" || verb === "list")
          .map(({ verb, resource }) => `${verb} ${resource}`),
    };
  };
  return Object.assign(s, {
    share,
    add: (name, shard, spec = {}) =>
      s.client.create(Parent, {
        metadata: { namespace: s.namespace, name, labels: shard && { shard } },
        spec,
      }),
    move: (name, shard, spec?) => s.patch(Parent, name, { metadata: { labels: { shard } }, spec }),
  });
}

/** Shares `shard=a` and `shard=b` of one operator. */
export async function twoShares(t, described, options?) {
  const s = await sharesScenario(t, options);
  const [a, b] = await Promise.all(["shard=a", "shard=b"].map((selector) => s.share(described, selector)));
  const settled = () => Promise.all([a.settled(), b.settled()]);
  const clear = async () => {
    await settled();
    for (const { proxy } of [a, b]) proxy.clearRequests();
  };
  return { s, a, b, settled, clear };
}
