import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Crowd, sample } from "cavalcade";

export const GAIT = ["Idle", "Walk", "Run"];

const pedestrian = await sample("pedestrian");
pedestrian.makeGait(GAIT);
export const person = pedestrian.bake();
export const horse = (await sample("horse")).bake();

export function sampleBytes(name) {
  return readFileSync(new URL(import.meta.resolve(`cavalcade/samples/${name}.glb`)));
}

/** A crowd with a row of instances along x. */
export function row(character, count, options) {
  const crowd = new Crowd(options);
  const [x, y, z] = crowd.origin;
  return [
    crowd,
    crowd.spawn(
      character,
      Array.from({ length: count }, (_, it) => [x + 2 * it, y, z]),
    ),
  ];
}

export function translation(matrices, entry = 0) {
  return Array.from(matrices.subarray(16 * entry + 12, 16 * entry + 15));
}

export function assertNear(found, wanted, tolerance = 1e-4) {
  const [a, b] = [found, wanted].map((it) => (typeof it === "number" ? [it] : Array.from(it)));
  const isNear = a.length === b.length && a.every((it, at) => Math.abs(it - b[at]) <= tolerance);
  assert.ok(isNear, `${a.slice(0, 20)} is not ${b.slice(0, 20)}`);
}
