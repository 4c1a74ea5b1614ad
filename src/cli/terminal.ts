import { styleText } from "node:util";
import { printable } from "../status/printable.js";

export { printable };

export type Style = "red" | "green" | "yellow" | "magenta" | "bold" | "dim";
export type Paint = (style: Style, text: string) => string;

/** Colours text for a terminal, and leaves it plain for a pipe, a dumb terminal, or when `NO_COLOR` is set. */
export function painter(stream: { isTTY?: boolean } = process.stdout, env = process.env): Paint {
  if (!stream.isTTY || env.NO_COLOR || env.TERM === "dumb") return (_style, text) => text;
  return (style, text) => styleText(style, text, { validateStream: false });
}

/** JSON that is safe to show: `JSON.stringify` alone lets DEL, C1 controls and bidirectional marks through. */
export function printableJson(value: unknown, indent = 2): string {
  return JSON.stringify(value, undefined, indent).split("\n").map(printable).join("\n");
}

/** A remark beside the result. It goes to standard error, so that JSON output stays whole. */
export function warn(text: string): void {
  console.error(printable(text));
}
