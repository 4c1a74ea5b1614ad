import { expect, test } from "vitest";
import { painter, printable, printableJson } from "./terminal.js";

const hostile = "a\u001b[2J\u009b\u007f\u202e\r\nü";

test("control characters are escaped, in JSON too", () => {
  expect(printable(hostile)).toBe("a\\u001b[2J\\u009b\\u007f\\u202e\\r\\nü");
  expect(printableJson([hostile], 0)).toBe(`["${printable(hostile)}"]`);
  expect(JSON.parse(printableJson({ hostile }))).toEqual({ hostile });
});

test("colour needs a terminal and no NO_COLOR", () => {
  expect(painter({ isTTY: true }, {})("red", "x")).toBe("\u001b[31mx\u001b[39m");
  expect(painter({ isTTY: true }, { NO_COLOR: "1" })("red", "x")).toBe("x");
  expect(painter({}, {})("red", "x")).toBe("x");
});
