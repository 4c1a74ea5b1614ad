import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { root, start } from "../support/cluster.js";
import { project } from "./project.js";

/** What the compiler says of an author's files in strict mode: nothing, if all is well. */
export async function typecheck(files) {
  const compilerOptions = { declaration: true, typeRoots: [join(root, "node_modules/@types")] };
  const config = { extends: join(root, "tsconfig.json"), compilerOptions, include: ["*.ts"] };
  const folder = project({ "package.json": '{ "type": "module" }', "tsconfig.json": JSON.stringify(config), ...files });
  symlinkSync(root, join(folder, "node_modules/trueup"));
  const { code, stdout, stderr } = await start(join(root, "node_modules/.bin/tsc"), [], { cwd: folder });
  return code === 0 ? "" : `Exit code ${code}\n${stdout}${stderr}`;
}
