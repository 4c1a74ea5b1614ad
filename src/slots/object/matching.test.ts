import { expect, test, vi } from "vitest";
import { carries } from "./matching.js";

test("a long keyed list costs no more than one parse for each key", () => {
  const planned = Array.from({ length: 1100 }, (_, at) => ({ name: `item${at}` }));
  const ours = Object.fromEntries(planned.map((item) => [`k:${JSON.stringify(item)}`, { ".": {}, "f:name": {} }]));
  const parse = vi.spyOn(JSON, "parse");
  const isCarried = carries(planned, structuredClone(planned), { ours });
  const parses = parse.mock.calls.length;
  parse.mockRestore();
  expect(isCarried).toBe(true);
  expect(parses).toBeLessThanOrEqual(planned.length);
});
