import { expect, test } from "vitest";
import { recentInterner } from "./interning.js";

function isShared(one, other) {
  const intern = recentInterner(10);
  const first = intern("key", JSON.parse(one));
  return intern("key", JSON.parse(other)) === first;
}

test("equal values are shared, in whatever order their keys come", () => {
  expect(isShared('{"a":[1,{"b":null}],"c":"d"}', '{"c":"d","a":[1,{"b":null}]}')).toBe(true);
});

test.for([
  ['{"a":1}', '{"a":2}'],
  ['{"a":1}', '{"a":1,"b":1}'],
  ['{"a":1}', '{"b":1}'],
  ['{"a":null}', '{"a":{}}'],
  ["[]", "{}"],
  ["[1]", '{"0":1}'],
  ["[1,2]", "[2,1]"],
  ["[1]", "[1,1]"],
  ['{"__proto__":{}}', '{"other":{}}'],
])("%s and %s are not shared", ([one, other]) => {
  expect([isShared(one, other), isShared(other, one)]).toEqual([false, false]);
});
