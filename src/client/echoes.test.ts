import { expect, test } from "vitest";
import { Echoes } from "./echoes.js";

const subject = { verb: "watch" };
const textOf = (resourceVersion, more = {}) => JSON.stringify({ metadata: { ...more, resourceVersion } });
const eventOf = (type, text) => `{"type":"${type}","object":${text}}`;

test("an answer and its event are parsed once, whichever comes first", () => {
  const echoes = new Echoes();
  const answer = echoes.parseAnswer(subject, `${textOf("1")}\n`);
  const early = echoes.parseEvent(subject, eventOf("MODIFIED", textOf("2")));
  const late = echoes.parseEvent(subject, eventOf("ADDED", textOf("1")));
  expect([late.type, early.type]).toEqual(["ADDED", "MODIFIED"]);
  expect(late.object).toBe(answer);
  expect(echoes.parseAnswer(subject, `${textOf("2")}\n`)).toBe(early.object);
});

test("an annotation named resourceVersion does not make one object pass for another", () => {
  const echoes = new Echoes();
  const annotations = { resourceVersion: "7" };
  echoes.parseAnswer(subject, textOf("1", { annotations }));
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

test("it holds on to neither a large object nor an old one", () => {
  const echoes = new Echoes();
  const [large, old] = [textOf("1", { name: "a".repeat(40_000) }), textOf("2")];
  expect(echoes.parseAnswer(subject, large)).not.toBe(echoes.parseAnswer(subject, large));
  const first = echoes.parseAnswer(subject, old);
  for (let version = 3; version < 100; version++) echoes.parseAnswer(subject, textOf(String(version)));
  expect(echoes.parseAnswer(subject, old)).not.toBe(first);
});
