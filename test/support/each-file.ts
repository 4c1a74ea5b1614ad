// Test files share their worker's modules, so hooks that every file needs are registered here, which runs for each.
import { afterAll } from "vitest";
import { removeScratchFolders } from "../testing/scratch.js";
import { killPrograms } from "./cluster.js";

afterAll(() => killPrograms().then(removeScratchFolders));
