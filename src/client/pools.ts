import { isIP, Socket } from "node:net";
import { checkServerIdentity, createSecureContext, type ConnectionOptions, type SecureContext } from "node:tls";
import type { buildConnector as Connectors, Dispatcher, Pool as UndiciPool } from "undici";
import type { Credential } from "./credentials.js";
import type { Endpoint } from "./target.js";
import { buildConnector, Pool, ProxyAgent } from "./undici.js";

/** Each lane has a pool of its own, so that none waits for another. */
export type Lane = "requests" | "statuses" | "spares" | "watches";

/**
 * `null` is no limit. That of the spares is the request limiters'. A deadline also runs while a request waits for a
 * connection, so at the default concurrency there is one for the status of each pass, with or without a worker.
 */
export const connectionLimits = { requests: 32, statuses: 32, spares: null, watches: null };

/** The kernel probes a connection that is idle for this long, and Node has it give up after ten probes in 10 s. */
const keepAlive = { keepAliveInitialDelay: 15_000 };

/** The connections to one API server. A pool is opened on demand, and replaced when it cannot be trusted. */
export class Pools {
  readonly #endpoint: Endpoint;
  readonly #current = new Map<Lane, Dispatcher>();
  /** Every pool in use, with its sockets: destroying a pool leaves open those that are still connecting. */
  readonly #open = new Map<Dispatcher, Set<Socket>>();
  #identity: Pick<Credential, "cert" | "key"> = {};
  #secureContext: SecureContext | undefined;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  get(lane: Lane, credential: Credential): Dispatcher {
    if (credential.cert !== this.#identity.cert) {
      // A connection keeps the certificate that it was opened with.
      this.#identity = credential;
      this.#secureContext = undefined;
      this.#retireAll();
    }
    let pool = this.#current.get(lane);
    if (!pool) this.#current.set(lane, (pool = this.#create(lane)));
    return pool;
  }

  /** Moves later work to new connections, unless that has been done since this pool was in use. */
  suspect(pool: Dispatcher): void {
    if ([...this.#current.values()].includes(pool)) this.#retireAll();
  }

  /** Gives the pools no more work, and lets them finish what they have. */
  #retireAll(): void {
    for (const pool of this.#current.values()) {
      const forget = (): boolean => this.#open.delete(pool);
      pool.close().then(forget, forget);
    }
    this.#current.clear();
  }

  /** Ends every connection, and fails whatever is on one or waits for one. */
  async destroy(reason: Error): Promise<void> {
    const open = [...this.#open];
    this.#open.clear();
    this.#current.clear();
    await Promise.allSettled(
      open.map(([pool, sockets]) => {
        const destroyed = pool.destroy(reason);
        for (const socket of sockets) socket.destroy(reason);
        return destroyed;
      }),
    );
  }

  #create(lane: Lane): Dispatcher {
    const { server, ca, insecure, serverName, proxy } = this.#endpoint;
    const sockets = new Set<Socket>();
    const tls: ConnectionOptions = { rejectUnauthorized: !insecure };
    if (server.protocol === "https:") {
      const { cert, key } = this.#identity;
      // Go trusts every certificate in the bundle. OpenSSL would go on to look for a self-signed root.
      tls.secureContext = this.#secureContext ??= createSecureContext({
        ca,
        cert,
        key,
        allowPartialTrustChain: ca !== undefined,
      });
    }
    if (serverName) tls.checkServerIdentity = (_host, certificate) => checkServerIdentity(serverName, certificate);
    if (serverName && !isIP(serverName)) tls.servername = serverName;
    const options = {
      connections: connectionLimits[lane],
      allowH2: false,
      // Below the idle limits of the API server (90 s) and of common load balancers (60 s).
      keepAliveTimeout: 30_000,
      // Deadlines are the transport's.
      headersTimeout: 0,
      bodyTimeout: 0,
    };
    const poolOf = (
      origin: string | URL,
      { connect }: { connect?: unknown },
      limits: UndiciPool.Options = options,
    ): UndiciPool => new Pool(origin, { ...limits, connect: tracking(connect as Connectors.connector, sockets) });
    const pool = proxy
      ? new ProxyAgent({
          uri: proxy.href,
          // Plain http is forwarded, not tunnelled: proxies commonly allow CONNECT to TLS ports only.
          proxyTunnel: false,
          requestTls: tls,
          // Given these options, undici would speak TLS to a SOCKS proxy.
          proxyTls: proxy.protocol.startsWith("socks") ? undefined : keepAlive,
          factory: poolOf,
          clientFactory: (origin, given) => poolOf(origin, given, {}),
        })
      : poolOf(server.origin, { connect: buildConnector({ ...tls, ...keepAlive }) });
    this.#open.set(pool, sockets);
    return pool;
  }
}

/** An abort signal in the socket's options would be shorter, but Node 20 lets it keep every socket it has seen. */
function tracking(connect: Connectors.connector, sockets: Set<Socket>): Connectors.connector {
  return (options, callback) => {
    const socket: unknown = connect(options, callback);
    if (socket instanceof Socket) sockets.add(socket.once("close", () => sockets.delete(socket)));
  };
}
