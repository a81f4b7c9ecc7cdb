// Checks exported files with Khronos's validator, and fails on any error or warning.
//
// usage: node validate.js FILE...

import { readFileSync } from "node:fs";
import { validateBytes } from "gltf-validator";

for (const file of process.argv.slice(2)) {
  const { issues } = await validateBytes(new Uint8Array(readFileSync(file)), { maxIssues: 0 });
  const faults = issues.messages.filter((it) => it.severity < 2);
  if (faults.length > 0) {
    console.error(file, faults.length, faults.slice(0, 3));
    process.exitCode = 1;
  }
}
