// Walking foxes, from clocks to data that is ready to upload, against three.js in alternating turns.
// Both sides pose every fox in full: there is no camera, and so no culling, LOD or shared pose.
//
// usage: npm run bench -- [--json] [--count N] [--file GLB --clip NAME]

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { Crowd, load } from "cavalcade";
import { AnimationMixer, Matrix4, Scene, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { clone } from "three/addons/utils/SkeletonUtils.js";

const TICK = 1 / 60;
const TURNS = 15;

const { values: flags } = parseArgs({
  options: {
    json: { type: "boolean" },
    count: { type: "string", default: "10000" },
    file: { type: "string" },
    clip: { type: "string", default: "Walk" },
  },
});
if (!flags.file && !process.env.CAVALCADE_CORPUS) {
  console.error("Give --file, or set CAVALCADE_CORPUS to a folder that has gltf/Fox.glb.");
  process.exit(2);
}
const file = new Uint8Array(
  readFileSync(flags.file ?? join(process.env.CAVALCADE_CORPUS, "gltf/Fox.glb")),
);
const numbers = Array.from({ length: Number(flags.count) }, (_, number) => number);
const positions = numbers.map((number) => [number % 100, 0, Math.floor(number / 100)]);
const starts = numbers.map((number) => (number * 0.618) % 0.7);

async function cavalcade() {
  const fox = (await load(file)).bake();
  const crowd = new Crowd();
  const foxes = crowd.spawn(fox, positions);
  crowd.play(foxes, flags.clip, { loop: true, start: starts });
  let list;
  return {
    frame() {
      crowd.advance(TICK);
      list = crowd.drawList({ out: list });
    },
    lastJoint(joint) {
      const rows = list.palettes.subarray(12 * (list.paletteStarts.at(-1) + joint));
      const placement = new Matrix4().fromArray(list.placements, 16 * (foxes.length - 1));
      return placement.multiply(new Matrix4().set(...rows.subarray(0, 12), 0, 0, 0, 1));
    },
  };
}

async function three() {
  // Node cannot decode images.
  const loader = new GLTFLoader().register(() => ({
    name: "no textures",
    loadTexture: async () => null,
  }));
  const gltf = await loader.parseAsync(file.buffer, "");
  const clip = gltf.animations.find((it) => it.name === flags.clip);
  const [scene, mixers, skeletons] = [new Scene(), [], []];
  for (const number of numbers) {
    const fox = clone(gltf.scene);
    fox.position.fromArray(positions[number]);
    scene.add(fox);
    mixers.push(new AnimationMixer(fox));
    mixers[number].clipAction(clip).play().time = starts[number];
    skeletons.push(fox.getObjectByProperty("isSkinnedMesh", true).skeleton);
  }
  return {
    joints: skeletons[0].bones.length,
    frame() {
      for (const mixer of mixers) mixer.update(TICK);
      scene.updateMatrixWorld();
      for (const skeleton of skeletons) skeleton.update();
    },
    lastJoint: (joint) => new Matrix4().fromArray(skeletons.at(-1).boneMatrices, 16 * joint),
  };
}

function turn(side) {
  const start = performance.now();
  for (let frame = 0; frame < 3; frame++) side.frame();
  return (performance.now() - start) / 3;
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const [ours, theirs] = [await cavalcade(), await three()];
// The first turns wait for the compilers.
const rounds = Array.from({ length: TURNS + 5 }, () => [turn(ours), turn(theirs)]).slice(5);

const origins = (side) =>
  Array.from({ length: theirs.joints }, (_, joint) =>
    new Vector3().setFromMatrixPosition(side.lastJoint(joint)),
  );
const [own, wanted] = [origins(ours), origins(theirs)];
const size = Math.max(...wanted.map((it) => it.distanceTo(wanted[0])));
const error = Math.max(...own.map((it, joint) => it.distanceTo(wanted[joint]))) / size;
if (!(error < 0.01))
  throw new Error(`the two sides' poses differ by ${error} of the figure's size`);

const gzipped = (name) =>
  gzipSync(readFileSync(new URL(import.meta.resolve(`cavalcade/${name}`)))).length;
const result = {
  count: numbers.length,
  cavalcade_ms: median(rounds.map(([ms]) => ms)),
  three_ms: median(rounds.map(([, ms]) => ms)),
  times_as_fast: median(rounds.map(([ms, other]) => other / ms)),
  pose_error: error,
  crowd_gzip_bytes: gzipped("crowd.wasm"),
  armature_gzip_bytes: gzipped("armature.wasm"),
};
console.log(flags.json ? JSON.stringify(result) : result);
