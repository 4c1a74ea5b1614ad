import type { CredentialSource } from "./credentials.js";

/** How to reach an API server and tell that it is the right one. */
export interface Endpoint {
  /** Its path, if any, is the prefix of every request. */
  server: URL;
  /** PEM. Default: Node's own roots. */
  ca?: string | undefined;
  insecure?: boolean | undefined;
  serverName?: string | undefined;
  proxy?: URL | undefined;
}

/** An API server, and who we are to it. */
export interface Target extends Endpoint {
  namespace: string;
  credentials: CredentialSource;
  /** Impersonation headers. */
  headers: Record<string, string | string[]>;
}

/** The server's path prefix: empty, or with a leading slash and no trailing one. */
export function pathPrefix({ server }: Endpoint): string {
  return server.pathname.replace(/\/+$/, "");
}
