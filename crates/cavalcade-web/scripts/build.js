// Builds the package from source: the WebAssembly modules, their JavaScript, the types and the samples.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";

const TARGET = "wasm32-unknown-unknown";

process.chdir(join(import.meta.dirname, ".."));
const built = resolve(process.env.CARGO_TARGET_DIR ?? "target");

// Standard output is left to whatever runs after the build.
async function run(command, args, env = {}) {
  const child = spawn(command, args, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env } });
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} failed`);
}

const library = execFileSync("rustc", ["--print", "target-libdir", "--target", TARGET]);
if (!existsSync(library.toString().trim())) await run("rustup", ["target", "add", TARGET]);

for (const folder of ["dist", "samples", "ts/generated"]) {
  rmSync(folder, { recursive: true, force: true });
}
// This variable comes before any flags that the user has set for their own CPU.
const simd = { CARGO_ENCODED_RUSTFLAGS: "-Ctarget-feature=+simd128" };
async function buildModule(name, profile) {
  const choice = ["--package", name, "--profile", profile, "--target", TARGET];
  await run("cargo", ["build", "--locked", ...choice], simd);
  const module = join(built, TARGET, profile, `${name}.wasm`);
  await run("cargo", [
    "run",
    "--locked",
    "--quiet",
    "--package",
    "bindgen",
    module,
    "ts/generated",
  ]);
}
// Linking each takes only one core.
await Promise.all([buildModule("armature", "small"), buildModule("crowd", "release")]);
cpSync("ts/generated", "dist/generated", { recursive: true });
const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
await run(process.execPath, [join(typescript, "bin/tsc")]);

for (const file of readdirSync("../../data").filter((name) => name.endsWith(".glb"))) {
  cpSync(join("../../data", file), join("samples", file));
}
for (const file of ["LICENSE-APACHE", "LICENSE-MIT"]) cpSync(join("../..", file), file);
