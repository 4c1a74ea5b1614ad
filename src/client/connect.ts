import type { Client, ConnectOptions } from "./api.js";
import { HttpClient } from "./http-client.js";
import { loadTarget } from "./load-target.js";

/**
 * Connects as kubectl would. It reads and checks the configuration, and sends nothing: a server that is down, or an
 * exec plugin that fails, shows in the first request.
 */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  return new HttpClient(await loadTarget(options), options);
}
