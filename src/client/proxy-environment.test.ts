import { expect, test } from "vitest";
import { proxyFromEnvironment } from "./proxy-environment.js";

const isProxied = (server, env) => proxyFromEnvironment(new URL(server), env) !== undefined;

test("each scheme has its own variable, in either case, and loopback is never proxied", () => {
  expect(proxyFromEnvironment(new URL("https://a.test"), { https_proxy: "p.test:3128" }).href).toBe(
    "http://p.test:3128/",
  );
  expect(isProxied("https://a.test", { HTTP_PROXY: "p.test" })).toBe(false);
  expect(isProxied("http://a.test", { HTTP_PROXY: "p.test" })).toBe(true);
  for (const host of ["localhost", "127.0.0.2", "[::1]"]) {
    expect(isProxied(`https://${host}`, { HTTPS_PROXY: "p.test" })).toBe(false);
  }
});

test.for([
  ["*", "a.test", false],
  ["", "a.test", true],
  ["b.test, A.test", "api.a.test", false],
  ["a.test", "aa.test", true],
  [".a.test", "a.test", true],
  ["*.a.test", "api.a.test", false],
  ["a.test:443", "a.test", false],
  ["a.test:443", "a.test:6443", true],
  ["10.96.0.0/12", "10.100.0.1", false],
  ["10.96.0.0/12", "10.112.0.1", true],
  ["10.96.0.0/99,junk/8", "10.96.0.1", true],
  ["10.0.0.1:6443", "10.0.0.1:6443", false],
  ["0.1", "10.0.0.1", true],
  ["fd00::/8", "[fd00::1]", false],
  ["fd00:0::1", "[fd00::1]", false],
  ["[fd00::1]:443", "[fd00::1]", false],
])("with NO_PROXY=%s, whether %s is proxied is %s", ([NO_PROXY, host, proxied]) => {
  expect(isProxied(`https://${host}`, { HTTPS_PROXY: "p.test", NO_PROXY })).toBe(proxied);
});
