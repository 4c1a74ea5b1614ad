import type { Client, ConnectOptions } from "./api.js";

/**
 * Connects as kubectl would. It reads and checks the configuration, and sends nothing: a server that is down, or an
 * exec plugin that fails, shows in the first request.
 */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  // Loaded here, so that importing a definition costs no HTTP stack.
  const [{ HttpClient }, { loadTarget }] = await Promise.all([import("./http-client.js"), import("./load-target.js")]);
  return new HttpClient(await loadTarget(options), options);
}
