import type { Client } from "../client/api.js";
import { insideOf, type RunningOperator } from "../operator/start.js";
import type { Cache } from "../runtime/cache.js";
import { describeObject } from "../runtime/key.js";

/** Why an operator may still act on what the server holds now; `undefined` if it is at rest. */
export async function whyUnsettled(running: RunningOperator, client: Client): Promise<string | undefined> {
  const { runtime, loops } = insideOf(running);
  const busy = (): string | undefined => {
    const loop = loops.find(({ queue }) => !queue.idle);
    if (loop) return `controller "${loop.name}" has a pass to run or to retry`;
    return runtime.events.idle ? undefined : "Events are being sent";
  };
  const lag = async (): Promise<string | undefined> => {
    const lags = await Promise.all(runtime.caches.all.map((cache) => lagOf(cache, client, runtime.namespaces)));
    return lags.find(Boolean);
  };
  return busy() ?? (await lag()) ?? busy();
}

async function lagOf(
  cache: Cache,
  client: Client,
  namespaces: readonly string[] | undefined,
): Promise<string | undefined> {
  const { kind } = cache;
  const places = (kind.namespaced && namespaces) || [undefined];
  const pages = await Promise.all(places.map((namespace) => client.list(kind, { namespace, metadataOnly: true })));
  const live = pages.flatMap(({ items }) => items).filter((object) => cache.selects(object));
  const unseen = live.find(
    ({ metadata }) => cache.get(metadata)?.metadata.resourceVersion !== metadata.resourceVersion,
  );
  if (unseen) return `it has not seen the latest ${describeObject(kind, unseen.metadata)}`;
  return [...cache.values()].length === live.length ? undefined : `it has not seen that a ${kind.kind} is gone`;
}
