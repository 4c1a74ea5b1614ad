import { expect, test } from "vitest";
import { Snapshot } from "./snapshot.js";

const observedOf = () =>
  new Snapshot([{ name: "config", many: false }], () => [{ id: "a", slot: "config", value: { size: 1 } }]).observed;

test("`observed` has no key but its slots", () => {
  expect(Reflect.ownKeys(observedOf())).toEqual(["config"]);
});

test("a slot can be read through a proxy that knows only the slots", () => {
  const asked = [];
  const traced = new Proxy(observedOf(), {
    get(target, name, receiver) {
      asked.push(name);
      return Reflect.get(target, name, receiver);
    },
  });
  expect([traced.config, asked]).toEqual([{ size: 1 }, ["config"]]);
});
