import { childName, controller, defineResource, many } from "trueup";
import { ConfigMap } from "trueup/kinds";
import { z } from "zod";

export const Greeting = defineResource({
  apiVersion: "demo.example.com/v1alpha1",
  kind: "Greeting",
  spec: z.object({
    message: z.string().min(1).default("Hello").describe("What each card says."),
    guests: z.array(z.string().min(1)).meta({ "x-kubernetes-list-type": "set" }).describe("Who gets a card."),
  }),
  status: z.object({ cards: z.int().describe("How many cards are in place.") }),
  columns: [{ name: "Cards", jsonPath: ".status.cards" }],
});

export const greetings = controller(Greeting, {
  children: { cards: many(ConfigMap) },

  // What should exist. trueup creates it, repairs it, and deletes what is no longer listed.
  build: ({ parent: { metadata, spec } }) => ({
    cards: spec.guests.map((guest) =>
      ConfigMap.plan({
        metadata: { name: childName(metadata.name, guest) },
        data: { text: `${spec.message}, ${guest}!` },
      }),
    ),
  }),

  // What was observed. trueup adds Ready and the other conditions.
  status: ({ applied }) => ({ cards: applied.cards.filter((card) => card.ready).length }),
});
