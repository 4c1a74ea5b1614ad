import { StringDecoder } from "node:string_decoder";

/** Cuts UTF-8 into lines, wherever its chunks end. Each byte is searched once, however long the line. */
export class LineSplitter {
  readonly #decoder = new StringDecoder("utf8");
  #partial = "";

  /** The lines that this chunk completes. */
  push(chunk: Buffer): string[] {
    const lines = this.#decoder.write(chunk).split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? "";
    return lines;
  }

  /** Whether a line has begun and not ended. */
  get inMidLine(): boolean {
    return this.#partial !== "";
  }
}
