// Bundles the script of Python's replay pages, with three.js and the module that runs crowds.
//
// usage: node scripts/page.js FILE, after `npm run build`

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const folder = join(import.meta.dirname, "..");
const module = gzipSync(readFileSync(join(folder, "dist/generated/crowd_bg.wasm")), { level: 9 });
await build({
  entryPoints: [join(folder, "page/main.ts")],
  outfile: process.argv[2],
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  define: { CROWD_MODULE: JSON.stringify(module.toString("base64")) },
});
