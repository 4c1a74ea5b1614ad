import { expect, test } from "vitest";
import { formatSelector, matchesSelector } from "./selector.js";

const expression = (operator, values) => ({ matchExpressions: [{ key: "a", operator, values }] });

test.for([
  [{}, ""],
  [{ matchLabels: undefined }, ""],
  [{ b: "2", "x.io/a": "", a: "1" }, "a=1,b=2,x.io/a="],
  [{ matchLabels: "plain" }, "matchLabels=plain"],
  [{ matchLabels: { b: "1" }, ...expression("Exists") }, "a,b=1"],
  [expression("DoesNotExist", []), "!a"],
  [expression("In", ["2", "1", "2"]), "a in (1,2)"],
  [expression("NotIn", ["1"]), "a!=1"],
])("%j is written as %j", ([selector, text]) => {
  expect(formatSelector(selector)).toBe(text);
});

test.for([
  [{ a: "1,b=2" }, 'value "1,b=2"'],
  [{ a: "1\n" }, 'value "1\\n"'],
  [{ a: "v".repeat(64) }, "up to 63"],
  [{ a: undefined }, "value undefined"],
  [{ "!a": "1" }, 'key "!a"'],
  [{ "": "1" }, 'key ""'],
  [{ "a/b/c": "1" }, 'key "a/b/c"'],
  [{ "/a": "1" }, 'key "/a"'],
  [{ a: "1", matchLabels: {} }, '"a" is beside matchLabels'],
  [expression("In", ["1),b in (2"]), "value"],
  [expression("NotIn", []), "needs a list of values"],
  [expression("Exists", ["1"]), "takes no values"],
  [expression("Gt", ["1"]), 'operator "Gt"'],
])("%j is refused, not reinterpreted", ([selector, message]) => {
  expect(() => formatSelector(selector)).toThrow(message);
  expect(() => matchesSelector(selector, {})).toThrow(message);
});

test("an object without labels matches only what asks for none", () => {
  const selectors = [{}, expression("NotIn", ["1"]), expression("DoesNotExist"), { a: "" }, expression("Exists")];
  expect(selectors.map((selector) => matchesSelector(selector, undefined))).toEqual([true, true, true, false, false]);
});
