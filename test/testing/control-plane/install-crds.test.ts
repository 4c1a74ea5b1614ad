import { defineResource } from "trueup";
import { expect, test } from "vitest";
import { z } from "zod";
import { installCrds } from "../../../src/testing/control-plane/install-crds.js";
import { startControlPlane } from "trueup/testing";

// Discovery serves a new version a moment before it lists it. With several at once, some installs fall in between.
test("a newly preferred version counts as new, so that the garbage collector is told of it", async (context) => {
  const plane = await startControlPlane({ controllers: false });
  context.onTestFinished(() => plane.stop());
  const { client } = plane;
  const promote = async (group) => {
    const [Old, New] = ["v1alpha1", "v1"].map((version) =>
      defineResource({ apiVersion: `${group}/${version}`, kind: "Vault", spec: z.object({}) }),
    );
    await installCrds(client, [Old]);
    const versions = [...New.crd.spec.versions, { ...Old.crd.spec.versions[0], storage: false }];
    const both = { ...New, crd: { ...New.crd, spec: { ...New.crd.spec, versions } } };
    return { first: await installCrds(client, [both]), again: await installCrds(client, [both]) };
  };
  for (const round of [1, 2, 3, 4]) {
    const groups = ["a", "b", "c", "d", "e", "f"].map((letter) => `${letter}${round}.trueup.dev`);
    expect(await Promise.all(groups.map(promote))).toEqual(groups.map(() => ({ first: true, again: false })));
  }
});
