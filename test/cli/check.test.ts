import { test } from "vitest";
import { kubectl, newNamespace, trueup } from "../support/cluster.js";
import { bumpGeneration, createConsignment, consignmentReader, setStatus, statusAt } from "./foreign/objects.js";

const ready = statusAt(1, { Ready: "True" });
const contradictory = statusAt(1, { Ready: "True", Stalled: "True" });
const rules = (violations) => violations.map(({ rule }) => rule);
const manifest = (status, name = "a") =>
  JSON.stringify({ apiVersion: "x.dev/v1", kind: "Box", metadata: { name, generation: 1 }, status });
const offline = (input) => ({ input, env: { KUBECONFIG: "/nonexistent" } });

test.concurrent("a file needs no cluster, and warnings alone pass", async ({ expect }) => {
  const input = manifest(statusAt(1, { Ready: "True", Broken: "False" }), "a\u001b[2J");
  expect(await trueup(["check", "-f", "-", "--negative", "Lost, Broken"], offline(input))).toMatchObject({
    code: 0,
    stdout: "Box a\\u001b[2J: ok\n  WARN0001  Ready is True, so negative conditions should be removed: Broken\n",
  });
});

test.concurrent("a mid-pass status passes only with --in-progress", async ({ expect }) => {
  const input = manifest(statusAt(1, { Ready: "Unknown", Reconciling: "True" }));
  const final = await trueup(["check", "-f", "-", "-o", "json"], offline(input));
  expect([final.code, JSON.parse(final.stdout)]).toEqual([
    1,
    [
      {
        kind: "Box",
        namespace: "",
        name: "a",
        failures: [{ rule: "FAIL0003", message: expect.any(String) }],
        warnings: [],
      },
    ],
  ]);
  expect((await trueup(["check", "-f", "-", "--in-progress"], offline(input))).code).toBe(0);
});

test.concurrent.for([
  [[], /either -f FILE or objects/],
  [["-f", "-"], /standard input:2: /],
  [["nonesuch"], /no kind "nonesuch"/],
  [["consignment/none"], /not found/],
  [["consignment/a", "-A"], /use -n/],
  [["consignments", "--context", "none"], /none/],
])("check %j cannot run, and exits with 2", async ([args, message], { expect }) => {
  const result = await trueup(["check", ...args], { input: "a: 1\n b: 2" });
  expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
});

test.concurrent("a live check excuses a change not yet answered, and a file is taken as it is", async ({ expect }) => {
  const namespace = await newNamespace();
  await createConsignment({ namespace, name: "bad" }, contradictory);
  await bumpGeneration(await createConsignment({ namespace, name: "edited" }, ready));
  const failuresOf = ({ stdout }) =>
    JSON.parse(stdout)
      .filter((each) => each.namespace === namespace)
      .map(({ failures }) => rules(failures));

  const live = await trueup(["check", "csg", "-A", "-o", "json"]);
  expect([live.code, failuresOf(live)]).toEqual([1, [["FAIL0004"], []]]);
  expect(live.stderr).toContain(`Consignment ${namespace}/edited: generation 2 has not been observed yet`);

  const input = await kubectl("get", "consignments", "-n", namespace, "-o", "yaml");
  expect(failuresOf(await trueup(["check", "-f", "-", "-o", "json"], { input }))).toEqual([
    ["FAIL0004"],
    ["FAIL0007", "FAIL0008"],
  ]);
});

test.concurrent("--watch catches a wrong status that lasted a moment, and blames nobody for an edit", async ({
  expect,
}) => {
  const namespace = await newNamespace();
  const watch = trueup(["check", "Consignments.foreign.trueup.dev", "-n", namespace, "--watch", "-o", "json"]);
  await watch.waitFor("Watching consignments");

  const consignment = await createConsignment({ namespace, name: "a" }, ready);
  await setStatus(consignment, contradictory);
  await setStatus(consignment, ready);
  await bumpGeneration(consignment);
  await setStatus(consignment, statusAt(2, { Ready: "Unknown", Reconciling: "True" }));
  await setStatus(consignment, statusAt(2, { Ready: "True" }));
  await createConsignment({ namespace, name: "last" });
  await watch.waitFor('"name":"last"');

  const { code, stdout } = await watch.kill("SIGINT");
  const versions = stdout
    .trim()
    .split("\n")
    .map((line) => rules(JSON.parse(line)[0].failures));
  expect([code, versions]).toEqual([1, [[], [], ["FAIL0004"], [], [], [], []]]);
});

test.concurrent("with few permissions it judges what it can read, and does not watch in silence", async ({
  expect,
}) => {
  const namespace = await newNamespace();
  await createConsignment({ namespace, name: "a" }, ready);
  const flags = ["-n", namespace, "--kubeconfig", await consignmentReader(namespace, ["get", "list"])];
  const forbidden = (plural) => expect.stringMatching(new RegExp(`${plural}.* is forbidden`));
  expect(await trueup(["check", "consignments,deploy", ...flags])).toMatchObject({
    code: 2,
    stdout: `Consignment ${namespace}/a: ok\n`,
    stderr: forbidden("deployments"),
  });
  expect(await trueup(["check", "consignments", "--watch", ...flags])).toMatchObject({
    code: 2,
    stderr: forbidden("consignments"),
  });
});
