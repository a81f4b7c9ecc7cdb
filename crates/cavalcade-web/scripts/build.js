// Builds the package from source: the WebAssembly modules, their JavaScript, the types and the samples.

import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";

const TARGET = "wasm32-unknown-unknown";

process.chdir(join(import.meta.dirname, ".."));
const built = resolve(process.env.CARGO_TARGET_DIR ?? "target");

// Standard output is left to whatever runs after the build.
function run(command, args, env = {}) {
  execFileSync(command, args, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env } });
}

const library = execFileSync("rustc", ["--print", "target-libdir", "--target", TARGET]);
if (!existsSync(library.toString().trim())) run("rustup", ["target", "add", TARGET]);

for (const folder of ["dist", "samples", "ts/generated"]) {
  rmSync(folder, { recursive: true, force: true });
}
// This variable comes before any flags that the user has set for their own CPU.
const simd = { CARGO_ENCODED_RUSTFLAGS: "-Ctarget-feature=+simd128" };
for (const [name, profile] of Object.entries({ armature: "small", crowd: "release" })) {
  const choice = ["--package", name, "--profile", profile, "--target", TARGET];
  run("cargo", ["build", "--locked", ...choice], simd);
  const module = join(built, TARGET, profile, `${name}.wasm`);
  run("cargo", ["run", "--locked", "--quiet", "--package", "bindgen", module, "ts/generated"]);
}
cpSync("ts/generated", "dist/generated", { recursive: true });
const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
run(process.execPath, [join(typescript, "bin/tsc")]);

for (const file of readdirSync("../../data").filter((name) => name.endsWith(".glb"))) {
  cpSync(join("../../data", file), join("samples", file));
}
for (const file of ["LICENSE-APACHE", "LICENSE-MIT"]) cpSync(join("../..", file), file);
