import { test } from "vitest";
import { Echoes, echoesOption } from "../../src/client/echoes.js";
import { ConfigMap } from "../../src/kinds/index.js";
import { client, newNamespace } from "../support/cluster.js";
import { connectWith, follow } from "./fixtures.js";
import { Parcel } from "./resources.js";

test.for([
  [ConfigMap, { data: { text: "<é>\n" } }],
  [Parcel, { spec: {} }],
])("the API server repeats an answer to the letter in its event (%#)", async ([kind, fields], t) => {
  const namespace = await newNamespace("echoes");
  const options = { [echoesOption]: new Echoes() };
  const { resourceVersion } = await client.list(kind, { namespace });
  const { client: watcher } = await connectWith(t, {});
  const { events } = await follow(watcher, kind, { namespace, resourceVersion, ...options });
  const created = await client.create(kind, { metadata: { namespace, name: "a" }, ...fields }, options);
  const patched = await client.patch(kind, created.metadata, { metadata: { labels: { a: "b" } } }, options);
  await client.delete(kind, created.metadata);
  await t.expect.poll(() => events.map(({ type }) => type)).toEqual(["ADDED", "MODIFIED", "DELETED"]);
  t.expect(events[0].object).toBe(created);
  t.expect(events[1].object).toBe(patched);
});
