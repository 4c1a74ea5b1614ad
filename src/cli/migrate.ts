import { Command } from "commander";
import { printable } from "./terminal.js";

export function migrateCommand(): Command {
  return new Command("migrate")
    .summary("rewrite a cluster's objects to their stored version")
    .description(
      "Rewrite the objects of an operator's resources to the stored version, with their field ownership and every " +
        "owner reference to them. Then trim each CRD's storedVersions. It is safe to interrupt and to run again.",
    )
    .argument("<file>", "the module whose default export is the operator")
    .option("--kubeconfig <file>", "default: KUBECONFIG, else the pod's service account, else ~/.kube/config")
    .option("--context <name>", "default: the kubeconfig's current context")
    .action(runMigration);
}

async function runMigration(file: string, flags: { kubeconfig?: string; context?: string }): Promise<void> {
  const [{ loadOperator }, { connect }, { migrate }] = await Promise.all([
    import("./load-operator.js"),
    import("../client/connect.js"),
    import("../operator/migrate.js"),
  ]);
  const { name, resources } = await loadOperator(file);
  if (resources.length === 0) throw new Error(`Operator "${name}" defines no resource, so it has nothing to migrate.`);
  const client = await connect({ ...flags, userAgent: "trueup-migrate" });
  try {
    await migrate(client, resources, (line) => console.log(printable(line)));
  } finally {
    await client.close();
  }
}
