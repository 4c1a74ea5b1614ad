import { expect, test } from "vitest";
import { Echoes } from "./echoes.js";

const subject = { verb: "watch" };
const textOf = (resourceVersion, more = {}) => JSON.stringify({ metadata: { ...more, resourceVersion } });
const eventOf = (type, text) => `{"type":"${type}","object":${text}}`;
const answered = (echoes, text) => echoes.parseAnswer(subject, Promise.resolve(text));
const heard = (echoes, text) => echoes.parseEvent(subject, eventOf("ADDED", text)).object;

test("an answer and its event are parsed once, whichever comes first", async () => {
  const echoes = new Echoes();
  const answer = await answered(echoes, `${textOf("1")}\n`);
  const underWay = answered(echoes, `${textOf("2")}\n`);
  const early = echoes.parseEvent(subject, eventOf("MODIFIED", textOf("2")));
  const late = echoes.parseEvent(subject, eventOf("ADDED", textOf("1")));
  expect([late.type, early.type]).toEqual(["ADDED", "MODIFIED"]);
  expect(late.object).toBe(answer);
  expect(await underWay).toBe(early.object);
});

test("an event is not kept while no write is under way", () => {
  const echoes = new Echoes();
  expect(heard(echoes, textOf("1"))).not.toBe(heard(echoes, textOf("1")));
});

test.for([
  ["been answered", () => Promise.resolve(textOf("2"))],
  ["failed", () => Promise.reject(new Error("refused"))],
])("someone else's event is dropped once the last write has %s", async ([, send]) => {
  const echoes = new Echoes();
  const write = echoes.parseAnswer(subject, send());
  const first = heard(echoes, textOf("1"));
  await Promise.allSettled([write]);
  expect(heard(echoes, textOf("1"))).not.toBe(first);
});

test("an annotation named resourceVersion does not make one object pass for another", async () => {
  const echoes = new Echoes();
  const annotations = { resourceVersion: "7" };
  await answered(echoes, textOf("1", { annotations }));
  const { object } = echoes.parseEvent(subject, eventOf("ADDED", textOf("2", { annotations })));
  expect(object.metadata.resourceVersion).toBe("2");
});

test.for([
  eventOf("DELETED", textOf("1")),
  eventOf("BOOKMARK", textOf("1")),
  `{"object":${textOf("1")},"type":"ADDED"}`,
  `{"type": "ADDED", "object": ${textOf("1")}}`,
  `{"type":"ADDED","object":${textOf("1")},"more":{}}`,
  `{"type":"ADDED","object":{"metadata":{}}`,
])("%s is left to the ordinary parser", (line) => {
  expect(new Echoes().parseEvent(subject, line)).toBeUndefined();
});

test("it holds on to neither a large object nor an old one", async () => {
  const echoes = new Echoes();
  const [large, old] = [textOf("1", { name: "a".repeat(40_000) }), textOf("2")];
  expect(await answered(echoes, large)).not.toBe(await answered(echoes, large));
  const first = await answered(echoes, old);
  for (let version = 3; version < 100; version++) await answered(echoes, textOf(String(version)));
  expect(await answered(echoes, old)).not.toBe(first);
});
