import { writeFile } from "node:fs/promises";
import { Command } from "commander";
import { type Name, names } from "./contenders.js";
import type { Results } from "./figures.js";
import { readResults } from "./results-file.js";

const labels: Record<Name, string> = {
  trueup: "trueup",
  floor: "floor (writes only)",
  "go-common": "controller-runtime, common",
  "go-tuned": "controller-runtime, tuned",
  "client-node": "client-node",
  "client-node-kept": "client-node, keep-alive",
  "bare-node": "bare Node",
  "bare-node-apply": "bare Node, applying",
  "bare-node-marked": "bare Node, trueup's marks",
  "bare-node-guarded": "bare Node, trueup's requests",
  "bare-node-guarded-post": "bare Node, creating by POST",
  "bare-node-ordered": "bare Node, slot by slot",
};

interface Panel {
  title: string;
  digits: number;
  value(results: Results, name: Name): number | undefined;
}

const panels: Panel[] = [
  { title: "Seconds until all Ready", digits: 1, value: ({ create }, name) => create?.[name]?.seconds },
  { title: "Writes", digits: 0, value: ({ create }, name) => create?.[name]?.writes },
  { title: "Operator CPU seconds", digits: 1, value: ({ create }, name) => create?.[name]?.cpuSeconds },
  { title: "Peak RSS, MiB", digits: 0, value: ({ create }, name) => create?.[name]?.peakRssMiB },
];

const [margin, labelWidth, panelWidth, barWidth, top, rowHeight] = [16, 200, 180, 112, 72, 28];

// The chart brings its own background, since an image cannot know that of the page.
const style = `
  text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
  .strong { font-weight: bold }
  .card { fill: #ffffff; stroke: #d0d7de }
  .peer { fill: #8c959f }
  .ours { fill: #0969da }
  @media (prefers-color-scheme: dark) {
    text { fill: #e6edf3 }
    .card { fill: #0d1117; stroke: #3d444d }
    .peer { fill: #6e7681 }
    .ours { fill: #4493f8 }
  }`;

function format(value: number, digits = 0): string {
  return value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

function text(x: number, y: number, content: string, strong: boolean): string {
  return `<text x="${x.toFixed(1)}" y="${y}"${strong ? ' class="strong"' : ""}>${content}</text>`;
}

function bars(results: Results, shown: readonly Name[], panel: Panel, x: number): string[] {
  const values = shown.map((name) => panel.value(results, name) ?? 0);
  const rows = values.flatMap((value, row) => {
    const ours = shown[row] === "trueup";
    const [y, width] = [top + row * rowHeight, (barWidth * value) / (Math.max(...values) || 1)];
    return [
      `<rect class="${ours ? "ours" : "peer"}" x="${x}" y="${y}" width="${width.toFixed(1)}" height="18" rx="2"/>`,
      text(x + width + 6, y + 14, format(value, panel.digits), ours),
    ];
  });
  return [text(x, top - 12, panel.title, true), ...rows];
}

function chart(results: Results): string {
  const shown = names.filter((name) => results.create?.[name]);
  if (shown.length === 0) throw new Error("These results hold no finished run.");
  const { parents, children } = results.settings;
  const title = `Creating ${format(parents)} parents with ${format(children)} ConfigMaps each. Shorter is better.`;
  const width = margin + labelWidth + panels.length * panelWidth;
  const height = top + shown.length * rowHeight + margin / 2;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    `<title>${title}</title>`,
    `<style>${style}\n</style>`,
    `<rect class="card" x="0.5" y="0.5" width="${width - 1}" height="${height - 1}" rx="6"/>`,
    text(margin, 28, title, false),
    ...shown.map((name, row) => text(margin, top + row * rowHeight + 14, labels[name], name === "trueup")),
    ...panels.flatMap((panel, at) => bars(results, shown, panel, margin + labelWidth + at * panelWidth)),
    "</svg>\n",
  ].join("\n");
}

const program: Command = new Command("npx tsx bench/chart.ts")
  .description("Draw the benchmark's create phase.")
  .argument("<json>", "what the benchmark's --json wrote")
  .argument("<svg>", "the file to write")
  .action((json: string, svg: string) =>
    readResults(json)
      .then((results) => writeFile(svg, chart(results)))
      .catch((error: Error) => program.error(`error: ${error.message}`)),
  );

await program.parseAsync();
