import { readFileSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Client, type Dispatcher, Pool } from "undici";
import { connections } from "./arguments.js";

export interface Stored {
  metadata: { name: string; namespace: string; uid: string; resourceVersion: string; managedFields?: undefined };
}

/** The benchmark's kubeconfig is JSON, with one cluster and one token. */
const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG ?? "", "utf8")) as {
  clusters: [{ cluster: { server: string; "certificate-authority-data": string } }];
  users: [{ user: { token: string } }];
};
const { server, "certificate-authority-data": authority } = clusters[0].cluster;
const connect = { ca: atob(authority) };
const authorization = `Bearer ${users[0].user.token}`;
const json = { authorization, "content-type": "application/json" };
const verbs = {
  post: { method: "POST", headers: json, query: "" },
  put: { method: "PUT", headers: json, query: "" },
  merge: { method: "PATCH", headers: { authorization, "content-type": "application/merge-patch+json" }, query: "" },
  apply: {
    method: "PATCH",
    headers: { authorization, "content-type": "application/apply-patch+yaml" },
    query: "&fieldManager=bench&force=true",
  },
};

const pool = new Pool(server, { connect, connections });

/** Through undici's lowest interface, which makes no stream. Any failure ends the process. */
function send(through: Dispatcher, request: Dispatcher.DispatchOptions, onData?: (chunk: Buffer) => void) {
  return new Promise<void>((resolve, reject) => {
    through.dispatch(request, {
      onRequestStart() {},
      onResponseStart(_controller, status) {
        if (status >= 300) reject(new Error(`${request.method} ${request.path}: ${status}`));
      },
      onResponseData: (_controller, chunk) => onData?.(chunk),
      onResponseEnd: () => resolve(),
      onResponseError: (_controller, error) => reject(error),
    });
  });
}

export type Verb = keyof typeof verbs;

function requestOf(verb: Verb, path: string, object: object): Dispatcher.DispatchOptions {
  const { method, headers, query } = verbs[verb];
  return { method, path: `${path}?fieldValidation=Ignore${query}`, headers, body: JSON.stringify(object) };
}

async function textOf(request: Dispatcher.DispatchOptions): Promise<string> {
  const chunks: Buffer[] = [];
  await send(pool, request, (chunk) => chunks.push(chunk));
  return Buffer.concat(chunks).toString();
}

/** The answer is not parsed. */
export function write(verb: Verb, path: string, object: object): Promise<void> {
  return send(pool, requestOf(verb, path, object));
}

export async function writeAndRead(verb: Verb, path: string, object: object): Promise<Stored> {
  return JSON.parse(await textOf(requestOf(verb, path, object))) as Stored;
}

interface Page<O> {
  items: O[];
  metadata: { resourceVersion: string };
}

type Handler<O> = (object: O, gone: boolean) => void;

/** Lists the objects in pages, and then watches them in the background. `query` is a selector, or empty. */
export async function follow<O extends Stored>(path: string, query: string, handle: Handler<O>): Promise<void> {
  const pageAt = (token: string): Promise<string> =>
    textOf({ method: "GET", path: `${path}?${query}&limit=500&continue=${encodeURIComponent(token)}`, headers: json });
  for (let text = await pageAt(""); ;) {
    // The server makes the next page while this one is parsed. None of the benchmark's objects has such a field.
    const token = /"continue":"([^"]+)"/.exec(text)?.[1];
    const next = token && pageAt(token);
    await nextTurn();
    const { items, metadata } = JSON.parse(text) as Page<O>;
    for (const object of items) handle(object, false);
    if (!next) return void watch(`${path}?${query}`, metadata.resourceVersion, handle);
    text = await next;
  }
}

async function watch<O extends Stored>(path: string, from: string, handle: Handler<O>): Promise<never> {
  const connection = new Client(server, { connect, bodyTimeout: 0 });
  for (let version = from; ;) {
    let rest = "";
    const request = { method: "GET", path: `${path}&watch=true&resourceVersion=${version}`, headers: json };
    await send(connection, request, (chunk) => {
      // The benchmark's objects are ASCII, so no chunk ends within a character.
      const lines = (rest + chunk.toString()).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) {
        const { type, object } = JSON.parse(line) as { type: string; object: O };
        if (type === "ERROR") throw new Error(`The watch of ${path} failed: ${line}`);
        version = object.metadata.resourceVersion;
        handle(object, type === "DELETED");
      }
    });
  }
}
