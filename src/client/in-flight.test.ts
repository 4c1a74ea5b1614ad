import { expect, test } from "vitest";
import { InFlight } from "./in-flight.js";

test("it holds what has been added and not freed, and uses a free place again", () => {
  const calls = new InFlight();
  const [first, second, third, fourth] = ["first", "second", "third", "fourth"].map((name) => ({ name }));
  const places = [first, second, third].map((call) => calls.add(call));
  calls.free(places[1]);
  expect(calls.members).toEqual([first, third]);

  expect(calls.add(fourth)).toBe(places[1]);
  expect(calls.members).toEqual([first, fourth, third]);
});
