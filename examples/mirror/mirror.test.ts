import { ConfigMap, Event, Namespace, Secret } from "trueup/kinds";
import { test } from "vitest";
import { scenario } from "../../test/support/scenario.js";
import operator, { Mirror } from "./operator.js";

const mirrorable = "examples.trueup.dev/mirrorable";
const base64 = (text) => Buffer.from(text).toString("base64");

function accept(s, name, from) {
  return s.patch(Namespace, name, { metadata: { annotations: { "examples.trueup.dev/accept-mirrors-from": from } } });
}

/** A scenario with two namespaces that accept copies. `a` and `b` name the copies of `ca` there. */
async function setUp(context, options = {}) {
  const s = await scenario(context, operator, { otherNamespaces: 2, ...options });
  for (const name of s.otherNamespaces) await accept(s, name, `someone, ${s.namespace} ,else`);
  const [a, b] = s.otherNamespaces.map((namespace) => ({ namespace, name: "ca" }));
  const mirror = (kind, namespaces = s.otherNamespaces) =>
    s.apply(Mirror, { metadata: { name: "m" }, spec: { source: { kind, name: "ca" }, namespaces } });
  return { s, a, b, mirror };
}

const configMap = { metadata: { name: "ca" }, data: { pem: "one" } };
const secret = { metadata: { name: "ca", annotations: { [mirrorable]: "true" } }, data: { key: base64("first") } };

/** As `setUp`, with the source and the Mirror `m` in place and Ready. */
async function mirrored(context, kind = ConfigMap) {
  const setting = await setUp(context);
  await setting.s.apply(kind, kind === Secret ? secret : configMap);
  await setting.mirror(kind.kind);
  await setting.s.ready(Mirror, "m");
  return setting;
}

test.concurrent("edits of the source spread, and edited or deleted copies are repaired", async (context) => {
  const { expect } = context;
  const { s, a, b } = await mirrored(context);
  expect((await s.get(Mirror, "m")).status.copies).toBe(2);
  expect((await s.get(ConfigMap, a)).metadata.ownerReferences).toBeUndefined();

  const content = { data: { crt: "two" }, binaryData: { der: "AP8=" } };
  await s.apply(ConfigMap, { metadata: { name: "ca" }, ...content });
  for (const copy of [a, b]) {
    const { data, binaryData } = await s.until(ConfigMap, copy, (each) => each.data.crt);
    expect({ data, binaryData }).toEqual(content);
  }

  await s.patch(ConfigMap, a, { data: { crt: "edited" } });
  await s.delete(ConfigMap, b);
  for (const copy of [a, b]) await s.until(ConfigMap, copy, ({ data }) => data.crt === "two");
});

test.concurrent("a dropped namespace is pruned, and deleting the Mirror removes every copy first", async (context) => {
  const { expect } = context;
  const { s, a, b, mirror } = await mirrored(context);
  await mirror("ConfigMap", [a.namespace]);
  await s.ready(Mirror, "m");
  expect(await s.find(ConfigMap, b)).toBeUndefined();
  await s.get(ConfigMap, a);

  await s.stop();
  await s.delete(Mirror, "m");
  await s.start();
  await s.gone(Mirror, "m");
  expect(await s.find(ConfigMap, a)).toBeUndefined();
  expect((await s.get(ConfigMap, "ca")).data).toEqual(configMap.data);
});

test.concurrent("a namespace has a copy only while it consents, and the others are served", async (context) => {
  const { expect } = context;
  const { s, a, b, mirror } = await setUp(context);
  await accept(s, b.namespace, `${s.namespace}-not,*`);
  await s.apply(ConfigMap, configMap);
  await mirror("ConfigMap");
  expect((await s.reason(Mirror, "m", "NamespaceRefuses")).message).toContain(`Namespace ${b.namespace} `);
  expect((await s.get(Mirror, "m")).status.copies).toBe(1);
  expect(await s.find(ConfigMap, b)).toBeUndefined();

  await accept(s, b.namespace, s.namespace);
  await s.ready(Mirror, "m");

  await accept(s, a.namespace, null);
  await s.gone(ConfigMap, a);
  expect((await s.reason(Mirror, "m", "NamespaceRefuses")).message).toContain(`Namespace ${a.namespace} `);
  await s.get(ConfigMap, b);
});

test.concurrent("a namespace that does not exist is waited for", async (context) => {
  const { s, a, mirror } = await setUp(context);
  await s.apply(ConfigMap, configMap);
  await mirror("ConfigMap", [a.namespace, `${s.namespace}-later`]);
  const { message } = await s.reason(Mirror, "m", "DependencyNotReady");
  context.expect(message).toBe(`Namespace ${s.namespace}-later does not exist`);
  await s.get(ConfigMap, a);
});

test.concurrent("a Secret is copied only while it is marked mirrorable", async (context) => {
  const { expect } = context;
  const { s, a, b, mirror } = await setUp(context);
  await s.apply(Secret, { metadata: { name: "ca" }, type: "example.com/key", data: secret.data });
  await mirror("Secret");
  await s.reason(Mirror, "m", "NotMirrorable");
  expect(s.writes({ resource: "secrets" })).toEqual([]);

  await s.patch(Secret, "ca", { metadata: secret.metadata });
  await s.ready(Mirror, "m");
  const copy = await s.get(Secret, a);
  expect(copy).toMatchObject({ type: "example.com/key", data: secret.data });
  expect(Object.keys(copy.metadata.annotations)).not.toContain(mirrorable);

  await s.patch(Secret, "ca", { metadata: { annotations: { [mirrorable]: "false" } } });
  await s.reason(Mirror, "m", "NotMirrorable");
  for (const each of [a, b]) await s.gone(Secret, each);
});

test.concurrent.for([ConfigMap, Secret])(
  "a missing $kind keeps the copies, except where consent is withdrawn",
  async (kind, context) => {
    const { expect } = context;
    const { s, a, b } = await mirrored(context, kind);
    const { uid } = (await s.get(kind, a)).metadata;
    await s.delete(kind, "ca");
    expect((await s.reason(Mirror, "m", "DependencyNotReady")).message).toBe(
      `${kind.kind} ${s.namespace}/ca does not exist`,
    );
    await s.get(kind, b);

    await accept(s, b.namespace, null);
    await s.gone(kind, b);

    await s.apply(kind, { ...secret, data: { key: base64("again") } });
    expect((await s.until(kind, a, ({ data }) => data.key === base64("again"))).metadata.uid).toBe(uid);
    expect(s.logs.filter(({ controller, level }) => controller && ["warn", "error"].includes(level))).toEqual([]);
  },
);

test.concurrent("another source leaves no copy of the former one, even if it is missing", async (context) => {
  const { s, a, mirror } = await mirrored(context, Secret);
  await s.apply(ConfigMap, configMap);
  await mirror("ConfigMap");
  await s.ready(Mirror, "m");
  context.expect(await s.find(Secret, a)).toBeUndefined();
  await s.get(ConfigMap, a);

  await s.patch(Mirror, "m", { spec: { source: { name: "missing" } } });
  await s.gone(ConfigMap, a);
});

test.concurrent("the source's own namespace, and one listed twice, do no harm", async (context) => {
  const { expect } = context;
  const { s, a, mirror } = await setUp(context);
  await accept(s, s.namespace, s.namespace);
  const source = await s.apply(ConfigMap, configMap);
  await mirror("ConfigMap", [s.namespace, a.namespace, a.namespace]);
  expect((await s.ready(Mirror, "m")).status.copies).toBe(1);
  await s.delete(Mirror, "m");
  await s.gone(Mirror, "m");
  expect(await s.get(ConfigMap, "ca")).toEqual(source);
});

test.concurrent("an object that has a copy's name is neither overwritten nor deleted", async (context) => {
  const { expect } = context;
  const { s, a, b, mirror } = await setUp(context);
  const theirs = await s.apply(ConfigMap, { metadata: b, data: { pem: "theirs" } });
  await s.apply(ConfigMap, configMap);
  await mirror("ConfigMap");
  expect((await s.reason(Mirror, "m", "ChildConflict")).message).toContain(`${b.namespace}/ca`);
  await s.get(ConfigMap, a);
  await s.delete(Mirror, "m");
  await s.gone(Mirror, "m");
  expect(await s.get(ConfigMap, b)).toEqual(theirs);
});

test.concurrent("withdrawn consent prunes while another namespace is in conflict", async (context) => {
  const { s, a, b, mirror } = await setUp(context);
  await s.apply(Secret, { metadata: b });
  await s.apply(Secret, secret);
  await mirror("Secret");
  await s.reason(Mirror, "m", "ChildConflict");
  await s.get(Secret, a);
  await accept(s, a.namespace, null);
  await s.settled();
  context.expect(await s.find(Secret, a)).toBeUndefined();
});

test.concurrent("no value of a Secret shows in a log, Event, status or annotation, even when a copy is rejected", async (context) => {
  const { expect } = context;
  const { s, a, b, mirror } = await setUp(context);
  const values = ["correct-horse", "battery-staple", "tampered-with", "rejected-value"];
  const source = (value, type) => {
    const data = { key: base64(value) };
    const annotations = {
      [mirrorable]: "true",
      "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ data }),
    };
    return s.apply(Secret, { metadata: { name: "ca", annotations }, type, data });
  };
  await source(values[0]);
  await mirror("Secret");
  await s.ready(Mirror, "m");
  await source(values[1]);
  await s.until(Secret, a, ({ data }) => data.key === base64(values[1]));
  await s.patch(Secret, a, { data: { key: base64(values[2]) } });
  await s.until(Secret, a, ({ data }) => data.key === base64(values[1]));

  // A Secret's type is immutable, so the server rejects the update of the copies.
  await s.delete(Secret, "ca");
  await source(values[3], "example.com/other");
  await s.reason(Mirror, "m", "ChildRejected");
  await s.stop();

  const shown = {
    logs: s.logs,
    events: await s.list(Event),
    statuses: s.writes({ resource: "mirrors" }).map(({ body }) => body),
    metadata: s.writes({ resource: "secrets" }).map(({ body }) => body.metadata),
  };
  for (const [where, items] of Object.entries(shown)) {
    expect(items.length, where).toBeGreaterThan(0);
    for (const form of [...values, ...values.map(base64)]) expect(JSON.stringify(items), where).not.toContain(form);
  }

  await s.start();
  for (const copy of [a, b]) await s.delete(Secret, copy);
  await s.ready(Mirror, "m");
  expect((await s.get(Secret, a)).type).toBe("example.com/other");
});
