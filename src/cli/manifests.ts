import { Command, Option } from "commander";

export function manifestsCommand(): Command {
  return new Command("manifests")
    .summary("print an operator's manifests")
    .description("Print an operator's manifests as YAML. The same operator always gives the same text.")
    .argument("<file>", "the module whose default export is the operator")
    .addOption(new Option("--only <part>", "print only this part").choices(["crds"]))
    .addHelpText("after", "\nExample:\n  trueup manifests operator.ts --only crds | kubectl apply --server-side -f -")
    .action(async (file: string) => {
      const [{ loadOperator }, { toYaml }] = await Promise.all([
        import("./load-operator.js"),
        import("./manifests-yaml.js"),
      ]);
      const { resources } = await loadOperator(file);
      const crds = resources.map(({ crd }) => crd).toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
      process.stdout.write(toYaml(crds));
    });
}
