import { defineConfig } from "vitest/config";

// Longer than a scenario's own waits, whose errors say what was still missing.
export default defineConfig({ test: { testTimeout: 90_000, hookTimeout: 90_000 } });
