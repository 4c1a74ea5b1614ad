import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";

export interface Credential {
  authorization?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  /** When to get the next one, in milliseconds since the epoch. */
  renewAt: number;
}

type Obtain = (previous: Credential | undefined, signal: AbortSignal) => Promise<Credential>;

/** Holds a credential until it is due. Renewal is on demand, so it needs no timer, and callers share one renewal. */
export class CredentialSource {
  readonly #obtain: Obtain;
  readonly #closing = new AbortController();
  #held: Credential | undefined;
  #pending: Promise<Credential> | undefined;

  constructor(obtain: Obtain, first?: Credential) {
    this.#obtain = obtain;
    this.#held = first;
  }

  /** The credential, if it can be had without waiting. */
  get fresh(): Credential | undefined {
    return this.#held && Date.now() < this.#held.renewAt ? this.#held : undefined;
  }

  renew(): Promise<Credential> {
    this.#pending ??= this.#obtain(this.#held, this.#closing.signal)
      .then((credential) => (this.#held = credential))
      .finally(() => (this.#pending = undefined));
    return this.#pending;
  }

  /** Notes that the server refused a credential. One that has been replaced meanwhile causes no second renewal. */
  refused(credential: Credential): void {
    credential.renewAt = 0;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#pending?.catch(() => undefined);
  }
}

type Stored = Partial<
  Record<"token" | "tokenFile" | "basic" | "cert" | "certFile" | "key" | "keyFile", string | undefined>
>;

const rereadMs = 60_000;

/** Credentials given in place or in files. Files rotate, so they are read again each minute and after a 401. */
export async function storedCredentials(stored: Stored): Promise<CredentialSource> {
  async function read(): Promise<Credential> {
    const token = (await readSecret("token file", stored.tokenFile)) ?? stored.token;
    const cert = stored.cert ?? (await readSecret("client-certificate", stored.certFile));
    const key = stored.key ?? (await readSecret("client-key", stored.keyFile));
    const credential = checkedCredential({ token, cert, key }, Date.now() + rereadMs);
    if (stored.basic) credential.authorization ??= `Basic ${Buffer.from(stored.basic).toString("base64")}`;
    return credential;
  }
  // In mid-rotation a file may be missing, empty or not match its partner. What was read last usually still works.
  return new CredentialSource(
    (previous) => read().catch(() => ({ ...previous, renewAt: Date.now() + 1000 })),
    await read(),
  );
}

/** Refuses what could not be sent, in words that show none of it. */
export function checkedCredential(
  { token, cert, key }: Pick<Stored, "token" | "cert" | "key">,
  renewAt: number,
): Credential {
  const bearer = token?.trim();
  if (bearer && /[^ -~]/.test(bearer)) throw new Error("the token holds a line break or a character outside ASCII");
  if (!cert !== !key) throw new Error("a client certificate and its key must be given together");
  try {
    if (cert) createSecureContext({ cert, key });
  } catch {
    throw new Error("the client certificate and key are not a matching pair in PEM form");
  }
  return { authorization: bearer ? `Bearer ${bearer}` : undefined, cert, key, renewAt };
}

/** A path for an error message. People paste a key or a token where its file's name belongs. */
export function shownPath(path: string): string {
  return /-----BEGIN|LS0tLS1CRUdJT|eyJ[\w-]{10}/.test(path) ? "(the value is a file's content, not its path)" : path;
}

async function readSecret(noun: string, path: string | undefined): Promise<string | undefined> {
  if (path === undefined) return undefined;
  const content = await readFile(path, "utf8").catch((error: NodeJS.ErrnoException) => {
    throw new Error(`cannot read ${noun} ${shownPath(path)} (${error.code})`);
  });
  if (!content.trim()) throw new Error(`${noun} ${path} is empty`);
  return content;
}
