// A visitor's own character.

import { CavalcadeError, Character, Crowd, load, sample, type Warning } from "cavalcade";
import { type Act, ranks } from "./act.js";

/** Reads the first character among some files. The rest may be its buffers and images. */
export async function bake(dropped: File[], onWarning: (it: Warning) => void): Promise<Character> {
  const main = dropped.find((it) => /\.(glb|gltf|bvh|baked)$/i.test(it.name)) ?? dropped[0];
  const bytes = await main.arrayBuffer();
  if (/\.baked$/i.test(main.name)) return Character.fromBytes(bytes);

  const others = dropped.filter((it) => it !== main);
  const files = Object.fromEntries(
    await Promise.all(others.map(async (it) => [it.name, await it.arrayBuffer()])),
  );
  using own = await load(bytes, { name: main.name, files, onWarning });
  using pedestrian = await sample("pedestrian");
  // A clip with no body borrows the sample's, and a body with no clips borrows its clips.
  if (own.meshNames.length === 0) {
    pedestrian.retainClips([]);
    pedestrian.retarget(own);
    pedestrian.name = `The sample body for ${own.name}`;
    return pedestrian.bake();
  }
  if (own.clips.length === 0 && own.isHumanoid) own.retarget(pedestrian);
  return own.bake();
}

export function own(character: Character, clip: () => string): Act {
  if (!character.meshes.some((mesh) => mesh.isVisible)) {
    throw new CavalcadeError("Unsupported", `${character.name} has no mesh to draw`);
  }
  return {
    eye: [5, 3, 7],
    target: [0, 0.8, -2],
    groundColor: 0xb9b2a6,
    groundSpeed: 0,
    populate(crowd, _, count) {
      // Files have any unit, so each figure is made about as large as a person.
      using atRest = new Crowd();
      const scale = 1.2 / atRest.tightBounds(atRest.spawn(character))[3];
      const figures = crowd.spawn(character, {
        positions: ranks(count, [1.8, 2.2]),
        scale,
        up: "y",
      });
      if (character.clips.length > 0)
        crowd.play(figures, clip(), { loop: true, randomPhase: true });
      return undefined;
    },
  };
}
