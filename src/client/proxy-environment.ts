import { BlockList, isIP } from "node:net";

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

/** The error leaves the URL out, since it may hold a password. */
export function parseProxyUrl(setting: string, value: string): URL {
  const url = URL.parse(value.includes("://") ? value : `http://${value}`);
  if (url && /^(https?|socks5):$/.test(url.protocol)) return url;
  throw new Error(`${setting} is not an http, https or socks5 URL`);
}

/**
 * The proxy that kubectl would take from the environment. undici's own reading differs where clusters care: it
 * knows no CIDR ranges, proxies loopback, and sends https through `HTTP_PROXY`.
 */
export function proxyFromEnvironment(server: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || "";
  const setting = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  if (!read(setting) || isLoopback(server)) return undefined;
  const exemptions = read("NO_PROXY").toLowerCase().split(",");
  return exemptions.some((entry) => exempts(entry.trim(), server)) ? undefined : parseProxyUrl(setting, read(setting));
}

function exempts(entry: string, server: URL): boolean {
  if (entry === "*") return true;
  const host = server.hostname.replace(/^\[|\]$/g, "");
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inRange(host, network, Number(bits));

  const [, name = entry, port] = isIP(entry) ? [] : (/^\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? []);
  if (!name || (port && port !== (server.port || (server.protocol === "https:" ? "443" : "80")))) return false;
  if (isIP(name) || isIP(host)) return inRange(host, name, isIP(name) === 4 ? 32 : 128);
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inRange(address: string, network: string, bits: number): boolean {
  const version = isIP(address);
  if (!version || version !== isIP(network) || bits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const range = new BlockList();
  range.addSubnet(network, bits, family);
  return range.check(address, family);
}
