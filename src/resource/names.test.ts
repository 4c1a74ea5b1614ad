import fc from "fast-check";
import { expect, test } from "vitest";
import { childName } from "./names.js";

// These names live in users' clusters. A change here would replace their children.
test.for([
  [["shop", "-80"], "shop-80-d38a0c49dc"],
  [["shop", "80-"], "shop-80-f18a0d29c7"],
  [["shop", "Orders_EU"], "shop-orders-eu-b3005ccf05"],
  [["a-b", "c"], "a-b-c-a9504b44f8"],
  [["a", "b-c"], "a-b-c-a00226e4a3"],
  [["9.lives"], "x-9-lives-56db8a9dbf"],
  [["日本"], "x-3cf3731148"],
  [["a".repeat(300)], `${"a".repeat(242)}-f7f51d131d`],
  [[{ limit: 63 }, "a".repeat(300)], `${"a".repeat(52)}-f7f51d131d`],
  [[{ limit: 52 }, "a".repeat(300)], `${"a".repeat(41)}-f7f51d131d`],
])("pinned name %#", ([args, name]) => {
  expect(childName(...(args as string[]))).toBe(name);
});

const awkward = fc.string({ unit: fc.constantFrom("a", "A", "0", "-", ".", '"', ","), maxLength: 150, size: "max" });
const parts = fc.array(fc.oneof(awkward, fc.string({ unit: "binary" })), { minLength: 1, maxLength: 4 });
const limits = fc.constantFrom(253, 63, 52);
const seeded = { seed: 20_240_229, numRuns: 1000 };

test("any parts make a name that a Service could have, within the limit", () => {
  fc.assert(
    fc.property(limits, parts, (limit, given) => {
      const name = childName({ limit }, ...given);
      expect(name).toMatch(/^[a-z][a-z0-9]*(-[a-z0-9]+)*-[0-9a-f]{10}$/);
      expect(name.length).toBeLessThanOrEqual(limit);
    }),
    seeded,
  );
});

test("parts that read alike still give different names", () => {
  fc.assert(
    fc.property(limits, parts, (limit, [first, ...rest]) => {
      const alike = [
        [first, "b"],
        [`${first}-b`],
        [`${first}-`, "b"],
        [first, "B"],
        [first, "", "b"],
        [`${first}","b`],
      ];
      expect(new Set(alike.map((given) => childName({ limit }, ...rest, ...given))).size).toBe(alike.length);
    }),
    seeded,
  );
});

test("a number is its decimal text", () => {
  expect(childName("pod", 3)).toBe(childName("pod", "3"));
});

test("a missing part or an unknown limit is an error, not a name", () => {
  expect(() => childName()).toThrow("at least one part");
  expect(() => childName("a", undefined)).toThrow("part 2 must be a string or a number, but is undefined");
  expect(() => childName({ limit: 10 }, "a")).toThrow("253, 63 or 52");
});
