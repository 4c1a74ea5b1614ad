import type { Client } from "../../client/api.js";
import type { Kind } from "../../kinds/kind.js";
import type { KubeObject } from "../../kinds/object.js";
import { provesKindAbsent } from "../absence.js";
import type { ChildFilter } from "./child-filter.js";
import type { Partition } from "./partition.js";
import type { Sink } from "./reflector.js";
import type { WatchHealth } from "./watch-health.js";

/** What a cache has from one watch: that of one namespace, or of all. */
export interface Feed<O extends KubeObject> {
  partition: Partition<O>;
  health: WatchHealth;
}

/** The cache, as one of its feeds sees it. */
export interface FedCache {
  client: Client;
  kind: Kind;
  filter: ChildFilter | undefined;
  isOptional(): boolean;
  /** The feed has listed, and has not been stopped. */
  listed(): void;
  /** What was concluded from the cache may be wrong now. */
  reset(): void;
  /** The feed may have been the last that the cache was waiting for. */
  settleIfDone(): void;
}

/** Passes on what a reflector learns, until the signal aborts: objects to the partition, and the rest to the health. */
export function sinkOf<O extends KubeObject>(
  { partition, health }: Feed<O>,
  cache: FedCache,
  signal: AbortSignal,
): Sink<O> {
  const { client, kind, filter } = cache;
  const updateHealth = (update: () => void): void => {
    const { refusal, kindIsAbsent } = health;
    update();
    if (Boolean(refusal) !== Boolean(health.refusal) || kindIsAbsent !== health.kindIsAbsent) cache.reset();
    cache.settleIfDone();
  };
  return {
    listBegan: () => partition.listBegan(),
    listed: (object) => {
      if (!filter || filter.admits(object)) partition.listed(object);
    },
    listEnded: (version) => {
      partition.listEnded(version);
      health.synced = true;
      if (!signal.aborted) cache.listed();
      cache.reset();
      cache.settleIfDone();
    },
    changed: (object, deleted) =>
      partition.changed(object, deleted || (filter !== undefined && !filter.admits(object))),
    reached: (version) => partition.reached(version),
    watching: () => updateHealth(() => health.watching()),
    polling: () => updateHealth(() => health.watching()),
    isAwaited: () => cache.isOptional() && health.kindIsAbsent,
    failed: async (error) => {
      const kindIsAbsent = await provesKindAbsent(client, kind, error);
      const asksServer = health.isOutOfPatience && !health.refusal;
      const serverIsReady =
        asksServer &&
        (await client.text("/readyz", { signal, timeoutSeconds: 5 }).then(
          () => true,
          () => false,
        ));
      if (signal.aborted) return;
      updateHealth(() => health.failed(error, { kindIsAbsent, serverIsReady, isOptional: cache.isOptional() }));
    },
  };
}
