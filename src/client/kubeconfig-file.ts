import { LineCounter, parseDocument } from "yaml";
import { z } from "zod";

/** Tools write `""` for a field that is not set. */
const text = z
  .string()
  .transform((value) => value || undefined)
  .optional();
const flag = z.union([z.boolean(), z.stringbool()], "expected true or false").optional();

const clusterSchema = z.object({
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": flag,
  "tls-server-name": text,
  "proxy-url": text,
  extensions: z.array(z.object({ name: text, extension: z.unknown().optional() })).optional(),
});

const execSchema = z.object({
  apiVersion: text,
  command: text,
  args: z.array(z.string()).default([]),
  env: z.array(z.object({ name: z.string(), value: z.string().default("") })).default([]),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});

const userSchema = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  as: text,
  "as-uid": text,
  "as-groups": z.array(z.string()).default([]),
  "as-user-extra": z.record(z.string(), z.array(z.string())).default({}),
  "auth-provider": z.unknown().optional(),
  exec: execSchema.optional(),
});

const contextSchema = z.object({ cluster: text, user: text, namespace: text });

const name = z.string().default("");
const fileSchema = z.object({
  "current-context": text,
  clusters: z.array(z.object({ name, cluster: clusterSchema.prefault({}) })).default([]),
  users: z.array(z.object({ name, user: userSchema.prefault({}) })).default([]),
  contexts: z.array(z.object({ name, context: contextSchema.prefault({}) })).default([]),
});

export type ClusterEntry = z.output<typeof clusterSchema>;
export type UserEntry = z.output<typeof userSchema>;
export type KubeconfigFile = z.output<typeof fileSchema> & { path: string };

export function kubeconfigError(path: string, cause: string): Error {
  return new Error(`kubeconfig ${path}: ${cause}`);
}

/** Parses one file. An error gives a position or a field and never quotes the text, which holds secrets. */
export function parseKubeconfig(path: string, source: string): KubeconfigFile {
  const parsed = fileSchema.safeParse(parseYaml(path, source) ?? {});
  if (!parsed.success) {
    const faults = parsed.error.issues.map(
      (issue) => `${z.core.toDotPath(issue.path) || "the document"}: ${issue.message.replace("Invalid input: ", "")}`,
    );
    throw kubeconfigError(path, faults.slice(0, 3).join("; "));
  }
  for (const list of ["clusters", "users", "contexts"] as const) {
    const seen = new Set<string>();
    for (const entry of parsed.data[list]) {
      if (seen.has(entry.name)) throw kubeconfigError(path, `two ${list} are named "${entry.name}"`);
      seen.add(entry.name);
    }
  }
  return { ...parsed.data, path };
}

function parseYaml(path: string, source: string): unknown {
  if (source.includes("\0")) throw kubeconfigError(path, "not UTF-8 text. Save it as UTF-8.");
  const lineCounter = new LineCounter();
  const document = parseDocument(source.replace(/\r\n?/g, "\n"), {
    lineCounter,
    merge: true,
    uniqueKeys: false,
    logLevel: "error",
  });
  // kubectl reads the first document and ignores the rest.
  const fault = document.errors.find((error) => error.code !== "MULTIPLE_DOCS");
  if (fault) {
    const { line, col } = lineCounter.linePos(fault.pos[0]);
    const cause = fault.code.toLowerCase().replaceAll("_", " ");
    throw kubeconfigError(path, `invalid YAML at line ${line}, column ${col} (${cause})`);
  }
  try {
    return document.toJS({ reviver: (_key, value) => value ?? undefined });
  } catch {
    throw kubeconfigError(path, "invalid YAML: an alias or a merge key cannot be resolved");
  }
}
