#!/usr/bin/env node
import { restartWithV8Limits } from "./v8-flags.js";

// First of all, since it may start the process over.
if (process.argv[2] === "run") restartWithV8Limits();
await import("./program.js");
