import type { Crowd } from "cavalcade";
import type { CrowdMesh } from "cavalcade/three";

/** One of the demo's scenes, with its characters ready. */
export interface Act {
  /** Where the camera starts. It looks at `target`. */
  eye: [number, number, number];
  target: [number, number, number];
  groundColor: number;
  /** How fast the ground goes by, for figures that run on the spot. */
  groundSpeed: number;
  /** Fills an empty crowd, and returns what is to be done on each tick, if anything. */
  populate(crowd: Crowd, mesh: CrowdMesh, count: number): ((seconds: number) => void) | undefined;
}

/** Positions in ranks that go back along −z from the origin, a little out of line. */
export function ranks(count: number, [width, depth]: [number, number]): number[] {
  const files = Math.ceil(Math.sqrt((count * depth) / width));
  const jitter = () => 0.3 * (Math.random() - 0.5);
  return Array.from({ length: count }, (_, number) => {
    const file = number % files;
    const fromMiddle = Math.ceil(file / 2) * (file % 2 ? 1 : -1);
    return [(fromMiddle + jitter()) * width, 0, (jitter() - Math.floor(number / files)) * depth];
  }).flat();
}
