import { stringify } from "yaml";

/** YAML documents that kubectl, which reads YAML 1.1, takes to mean what their JSON does. */
export function toYaml(objects: readonly object[]): string {
  const options = { compat: "yaml-1.1", aliasDuplicateObjects: false, lineWidth: 0 };
  return objects.map((object) => `---\n${stringify(object, options)}`).join("");
}
