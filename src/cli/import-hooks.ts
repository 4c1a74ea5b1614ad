import { statSync } from "node:fs";
import type { InitializeHook, ResolveHook } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import type { MessagePort } from "node:worker_threads";

/** A file that the operator is made of, as it was just before it was read. */
export interface Source {
  path: string;
  stamp: string;
}

/** Changes whenever the file does, also when it is replaced, removed or created. */
export function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "absent";
}

const ownFolder = new URL("..", import.meta.url).href;
let sources: MessagePort | undefined;

function isAuthors(url: string): boolean {
  return url.startsWith("file:") && !url.includes("/node_modules/") && !url.startsWith(ownFolder);
}

function announce(path: string): void {
  sources?.postMessage({ path, stamp: stampOf(path) } satisfies Source);
}

export const initialize: InitializeHook<MessagePort | undefined> = (port) => {
  sources = port;
};

/** Node's resolution, but with one trueup for the operator and the command line, and all TypeScript as ES modules. */
export const resolve: ResolveHook = async (specifier, context, nextResolve) => {
  // Two copies would not recognise each other's errors.
  if (/^trueup(\/|$)/.test(specifier)) return nextResolve(specifier, { ...context, parentURL: import.meta.url });
  const { parentURL } = context;
  try {
    const resolved = await nextResolve(specifier, context);
    if (!isAuthors(resolved.url)) return resolved;
    // tsx adds a query, at times percent-encoded, to a file that it takes for CommonJS.
    const url = resolved.url.replace(/(\?|%3F)tsx-commonjs-.*$/, "");
    const path = fileURLToPath(url);
    announce(path);
    // As CommonJS, which a project without "type": "module" implies, the file would `require` a second trueup.
    return path.endsWith(".ts") ? { ...resolved, url, format: "module" } : resolved;
  } catch (error) {
    // The folder changes when the missing file appears, whichever extension it gets.
    if (specifier.startsWith(".") && parentURL && isAuthors(parentURL)) {
      announce(dirname(fileURLToPath(new URL(specifier, parentURL))));
    }
    throw error;
  }
};
