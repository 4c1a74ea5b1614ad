#!/usr/bin/env node
import { limitYoungGeneration } from "./v8-flags.js";

// First of all, since it may start the process over.
if (process.argv[2] === "run") limitYoungGeneration();
await import("./program.js");
