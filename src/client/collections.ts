import type { KindInfo } from "../kinds/kind.js";
import type { KubeObject } from "../kinds/object.js";
import type { ListOptions, Page, WatchEvent, WatchOptions } from "./api.js";
import { onAbort } from "./call.js";
import { type EchoOptions, echoesOption } from "./echoes.js";
import { noAnswer, parseJson, refusal, type Status } from "./failures.js";
import { LineSplitter } from "./lines.js";
import { collectionPath, describe, queryOf } from "./request.js";
import type { Transport } from "./transport.js";

interface List<O> {
  metadata?: { resourceVersion?: string; continue?: string };
  items?: O[] | null;
}

type WireEvent<O> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: O }
  | { type: "ERROR"; object: Status };

const longestWatchSeconds = 3600;

/** An aggregated API that cannot send metadata alone falls back to whole objects. */
const metadataAs = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

export async function* listPages<O extends KubeObject>(
  transport: Transport,
  kind: KindInfo,
  options: ListOptions,
): AsyncGenerator<Page<O>> {
  const { labelSelector, fieldSelector, pageSize = 500 } = options;
  const subject = { verb: "list", kind, namespace: kind.namespaced ? options.namespace : undefined };
  const path = collectionPath(subject);
  const accept = options.metadataOnly ? metadataAs("PartialObjectMetadataList") : undefined;
  let next: string | undefined;
  do {
    const query = queryOf({ limit: pageSize, labelSelector, fieldSelector, continue: next });
    const text = await transport.send({ subject, method: "GET", path, query, accept, options });
    const { metadata, items } = parseJson<List<O>>(subject, text);
    if (!metadata && !Array.isArray(items)) throw noAnswer(subject, "the answer is not a list");
    for (const item of items ?? []) setType(item, kind);
    next = metadata?.continue;
    yield { items: items ?? [], resourceVersion: metadata?.resourceVersion ?? "" };
  } while (next);
}

/**
 * The socket is read at once, however slow the caller, so that silence is always the network's. What waits in
 * memory is bounded by the watch's duration.
 */
export async function* watchEvents<O extends KubeObject>(
  transport: Transport,
  kind: KindInfo,
  options: WatchOptions & EchoOptions,
): AsyncGenerator<WatchEvent<O>> {
  const { labelSelector, fieldSelector, resourceVersion, signal } = options;
  const echoes = options.metadataOnly ? undefined : options[echoesOption];
  const subject = { verb: "watch", kind, namespace: kind.namespaced ? options.namespace : undefined };
  const path = collectionPath(subject);
  const seconds = options.durationSeconds ?? 20 + Math.floor(Math.random() * 6);
  if (!Number.isInteger(seconds) || seconds < 1 || seconds > longestWatchSeconds) {
    throw new RangeError(
      `${describe(subject)}: durationSeconds must be a whole number from 1 to ${longestWatchSeconds}`,
    );
  }
  const query = queryOf({
    watch: true,
    allowWatchBookmarks: true,
    timeoutSeconds: seconds,
    resourceVersion,
    labelSelector,
    fieldSelector,
  });
  const accept = options.metadataOnly ? metadataAs("PartialObjectMetadata") : undefined;

  const splitter = new LineSplitter();
  let lines: string[] = [];
  let wake: (() => void) | undefined;
  let ended = false;
  const onData = (chunk: Buffer): void => {
    for (const line of splitter.push(chunk)) if (line) lines.push(line);
    if (lines.length > 0) wake?.();
  };
  const onEnd = (): void => {
    ended = true;
    wake?.();
  };

  signal?.throwIfAborted();
  const leaving = new AbortController();
  const stopListening = onAbort(signal, () => leaving.abort(signal?.reason));
  const watch = { seconds, onData, onOpen: () => options.onOpen?.() };
  const sent = transport.send({
    subject,
    method: "GET",
    path,
    query,
    accept,
    watch,
    options: { signal: leaving.signal },
  });
  sent.then(onEnd, onEnd);
  try {
    for (;;) {
      if (lines.length === 0) {
        if (ended) break;
        await new Promise<void>((resolve) => (wake = resolve));
      }
      const batch = lines;
      lines = [];
      for (const line of batch) {
        signal?.throwIfAborted();
        const event = echoes?.parseEvent<O>(subject, line) ?? parseJson<WireEvent<O>>(subject, line);
        if (!event.object) throw noAnswer(subject, "the answer is not a watch event");
        if (event.type === "ERROR") {
          const error = refusal(subject, event.object);
          const wait = event.object.details?.retryAfterSeconds;
          if (wait) transport.hold(path, wait, error);
          throw error;
        }
        const { type, object } = event;
        yield type === "BOOKMARK"
          ? { type, resourceVersion: object.metadata.resourceVersion }
          : { type, object: setType(object, kind) };
      }
    }
    await sent;
    if (splitter.inMidLine) throw noAnswer(subject, "the watch ended in the middle of an event");
  } finally {
    stopListening();
    leaving.abort();
  }
}

/** The items of a built-in list have no type, and metadata-only objects have that of their envelope. */
function setType<O extends KubeObject>(object: O, { apiVersion, kind }: KindInfo): O {
  object.apiVersion = apiVersion;
  object.kind = kind;
  return object;
}
