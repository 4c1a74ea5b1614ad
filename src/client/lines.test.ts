import fc from "fast-check";
import { expect, test } from "vitest";
import { LineSplitter } from "./lines.js";

test("lines come out whole wherever the chunks end", () => {
  const line = fc.string({ unit: "binary" }).filter((text) => !text.includes("\n"));
  const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(line), sizes, (lines, cuts) => {
      const bytes = Buffer.from(lines.map((text) => `${text}\n`).join(""));
      const splitter = new LineSplitter();
      const found = [];
      for (let offset = 0, n = 0; offset < bytes.length; n++) {
        found.push(...splitter.push(bytes.subarray(offset, (offset += cuts[n % cuts.length]))));
      }
      expect([found, splitter.inMidLine]).toEqual([lines, false]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a long line in small chunks takes linear time", () => {
  // Searching the whole line again for each chunk would read 800 GB.
  const splitter = new LineSplitter();
  const chunk = Buffer.alloc(40, "a");
  for (let n = 0; n < 200_000; n++) splitter.push(chunk);
  expect(splitter.inMidLine).toBe(true);
  expect(splitter.push(Buffer.from("\n"))[0].length).toBe(8_000_000);
});
