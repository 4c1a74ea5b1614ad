import { addAbortListener, once } from "node:events";
import type { Socket } from "node:net";
import { promisify } from "node:util";
import zookeeper, { type Client } from "node-zookeeper-client";
import { type Address, hostAndPort } from "./discovery.js";

const { NO_NODE, NODE_EXISTS } = zookeeper.Exception;
const handshakeSeconds = 5;

export function znodeExists(addresses: Address[], path: string, signal: AbortSignal): Promise<boolean> {
  return withSession(addresses, signal, async (client) => {
    return Boolean(await promisify<unknown>((done) => client.exists(path, done))());
  });
}

export function createZnode(addresses: Address[], path: string, signal: AbortSignal): Promise<void> {
  return withSession(addresses, signal, async (client) => {
    await promisify((done) => client.create(path, done))().catch(ignore(NODE_EXISTS));
  });
}

/** Fails if a client adds to the subtree meanwhile. */
export function deleteSubtree(addresses: Address[], path: string, signal: AbortSignal): Promise<void> {
  return withSession(addresses, signal, (client) => remove(client, path));
}

async function remove(client: Client, path: string): Promise<void> {
  const children = await promisify<string[]>((done) => client.getChildren(path, done))().catch(ignore(NO_NODE));
  await Promise.all((children ?? []).map((child) => remove(client, `${path}/${child}`)));
  await promisify((done: (error: unknown) => void) => client.remove(path, done))().catch(ignore(NO_NODE));
}

function ignore(code: number) {
  return (error: { code?: number }): undefined => {
    if (error.code !== code) throw error;
  };
}

/** Tries each address in turn, so `work` must be safe to repeat. */
async function withSession<T>(
  addresses: Address[],
  signal: AbortSignal,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const failures: string[] = [];
  for (const address of addresses) {
    signal.throwIfAborted();
    try {
      return await withSessionAt(address, signal, work);
    } catch (error) {
      failures.push(`${hostAndPort(address)} (${(error as Error).message})`);
    }
  }
  throw new Error(`ZooKeeper failed at ${failures.join(", ")}`);
}

/**
 * The library cannot parse an IPv6 address, reconnects for ever, has no deadlines, and crashes if it is closed while
 * connecting. Nothing public changes that, so this takes hold of its socket.
 */
async function withSessionAt<T>(
  address: Address,
  signal: AbortSignal,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const client = zookeeper.createClient("replaced-below");
  const { connectionManager } = client as unknown as {
    connectionManager: { servers: Address[]; socket: Socket; connect(): void };
  };
  connectionManager.servers = [address];
  client.connect();
  connectionManager.connect = () => {};
  // The library opens its socket on the next tick.
  await new Promise((resolve) => process.nextTick(resolve));
  const { socket } = connectionManager;

  const closed = once(socket, "close");
  const lost = closed.then(() => Promise.reject(new Error("connection closed")));
  const timer = setTimeout(() => socket.destroy(new Error("no answer")), handshakeSeconds * 1000);
  const aborting = addAbortListener(signal, () => socket.destroy(new Error("aborted")));
  try {
    await Promise.race([lost, once(client, "connected")]);
    clearTimeout(timer);
    const outcome = Promise.race([lost, work(client)]);
    // A session that is not closed stays on the server until it expires.
    await outcome.catch(() => {});
    if (!socket.destroyed) client.close();
    await closed.catch(() => {});
    return await outcome;
  } finally {
    clearTimeout(timer);
    aborting[Symbol.dispose]();
    socket.destroy();
  }
}
