import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BodyShape, CavalcadeError, Character, Crowd, Gait, load, sample } from "cavalcade";
import { assertNear, GAIT, horse, person, row, sampleBytes, translation } from "./support.js";

const BVH = `HIERARCHY
ROOT Hips { OFFSET 0 0 0 CHANNELS 3 Xposition Yposition Zposition End Site { OFFSET 0 1 0 } }
MOTION
Frames: 2
Frame Time: 1
0 0 0
0 0 4
`;

test("a BVH file loads from any view of its bytes", async () => {
  const padded = new TextEncoder().encode(`junk${BVH}`);
  const armature = await load(new DataView(padded.buffer, 4), {
    name: "slide.bvh",
    bvhEndSites: true,
  });
  assert.deepEqual([armature.name, armature.bones], ["slide.bvh", ["Hips", "Hips (end)"]]);
  const [crowd, figures] = row(armature.bake(), 1);
  crowd.play(figures, armature.clips[0], { start: 0.25 });
  assertNear(translation(crowd.bone(figures, "Hips (end)")), [0, 1, 1], 1e-3);
});

test("a glTF finds its buffer among the files, or names the one that is missing", async () => {
  const glb = sampleBytes("lance");
  const end = 20 + glb.readUInt32LE(12);
  const json = JSON.parse(glb.toString("utf8", 20, end));
  json.buffers[0].uri = "my%20lance.bin";
  const gltf = Buffer.from(JSON.stringify(json));
  const lance = await load(gltf, { files: { "my lance.bin": glb.subarray(end + 8) } });
  assert.deepEqual(lance.clips, ["Flutter"]);
  await assert.rejects(load(gltf), { kind: "Io", message: /my lance\.bin.*not among `files`/ });
});

test("clips are retargeted, and made into a gait that keeps their speeds", async () => {
  const [knight, source] = [await sample("rider"), await sample("pedestrian")];
  assert.equal(knight.roles.left_hand, "Hand.L");
  const report = knight.retarget(source, { prefix: "street", skip: ["Head"] });
  assert.ok(report.clips.includes("street|Walk") && !report.pairs.some(([, to]) => to === "Head"));
  const clips = GAIT.map((clip) => `street|${clip}`);
  const speeds = knight.makeGait(clips).map((it) => it.speed);
  assert.ok(speeds[1] > 1 && speeds[2] > speeds[1]);
  assertNear(new Gait(knight.bake({ lods: false }), clips).paces, speeds, 0.01);
  assert.equal(source.retarget(source, { prefix: "own" }).scale, 1);
});

test("edits reach the baked character", async () => {
  const armature = await sample("pedestrian");
  armature.retainClips(["Walk"]);
  armature.retainMeshes(["Skin"]);
  armature.mirror("Walk", "Mirrored");
  armature.cut("Mirrored", 0, 0.5);
  armature.addMarker("Mirrored", "step", 0.25);
  armature.addFloatChannel("Noise", 2);
  armature.setFloatCurve("Mirrored", "Noise", [0, 0.5], [0, 1]);
  armature.name = "edited";
  const baked = armature.bake({ capsules: { Head: [0, 0, 0, 0, 1, 0, 0.5] } });
  assert.deepEqual(
    [baked.name, baked.clips, baked.meshes.length],
    ["edited", ["Walk", "Mirrored"], 1],
  );
  assert.deepEqual(baked.clipMarkers("Mirrored").at(-1), { name: "step", time: 0.25 });
  assert.equal(baked.capsules.find((it) => it.bone === "Head").radius, 0.5);
  const [crowd, pair] = row(baked, 2);
  crowd.play(pair[1], "Mirrored", { start: 0.25 });
  assertNear(crowd.floats(pair, "Noise"), [2, 0.5], 1e-3);
});

test("shapes change a body's height", async () => {
  const adult = await sample("pedestrian");
  adult.retainClips([]);
  const height = (armature) => {
    const [crowd, one] = row(armature.bake({ lods: false }), 1);
    return translation(crowd.bone(one, "Head"))[1];
  };
  const [half, child, random] = [adult.clone(), adult.clone(), adult.clone()];
  half.reshape({ height: 0.5 });
  child.reshape(BodyShape.child());
  random.reshape(BodyShape.random(8));
  assertNear(height(half), height(adult) / 2);
  assert.ok(height(child) < 0.8 * height(adult));
  assert.equal(height(adult.variations(2, { seed: 7n })[1]), height(random));
});

test("characters and crowds go through bytes", async () => {
  const [crowd, herd] = row(horse, 3);
  crowd.play(herd, "Gallop", { loop: true, randomPhase: true });
  const again = Character.fromBytes(horse.toBytes());
  const loaded = Crowd.fromBytes(crowd.toBytes(), [person, again]);
  assert.equal(loaded.checksum(), crowd.checksum());
  assert.equal(loaded.character(herd[0]), again);
  assert.throws(() => Crowd.fromBytes(crowd.toBytes(), [person]), { kind: "WrongCharacter" });
  await assert.rejects(load(horse.toBytes()), /`Character.fromBytes` loads it/);
});

// The module's addresses have 32 bits, where the library's fuzzers have 64.
test("damaged files are refused, and the module goes on", async () => {
  const bake = async (bytes, files) => (await load(bytes, { files, onWarning() {} })).bake();
  const lance = await bake(sampleBytes("lance"));
  const [crowd] = row(lance, 2);
  const kinds = [
    [sampleBytes("lance"), bake],
    [Buffer.from(BVH), bake],
    [lance.toBytes(), Character.fromBytes],
    [crowd.toBytes(), (bytes) => Crowd.fromBytes(bytes, [lance])],
  ];
  let refused = 0;
  const attempt = async (open, bytes) => {
    try {
      (await open(bytes)).free();
    } catch (error) {
      assert.ok(error instanceof CavalcadeError, error);
      refused++;
    }
  };
  for (const [clean, open] of kinds) {
    for (let at = 0; at < clean.length; at += Math.ceil(clean.length / 300)) {
      await attempt(open, clean.subarray(0, at));
      await attempt(open, Buffer.from(clean).fill(255, at, Math.min(at + 4, clean.length)));
    }
  }
  const glb = sampleBytes("lance");
  const end = 20 + glb.readUInt32LE(12);
  const json = glb.toString("utf8", 20, end).replace('"buffers":[{', '"buffers":[{"uri":"bin",');
  const open = (text) => bake(Buffer.from(text), { bin: glb.subarray(end + 8) });
  await open(json);
  for (const { 0: digits, index } of json.matchAll(/(?<=:)\d+(?=[,}])/g)) {
    for (const number of [2 ** 32 - 1, 2 ** 32, 2 ** 31, 2 ** 30 + 1]) {
      await attempt(open, json.slice(0, index) + number + json.slice(index + digits.length));
    }
  }
  assert.ok(refused > 1000);
  assert.equal((await bake(sampleBytes("lance"))).fingerprint, lance.fingerprint);
});

const corpus = process.env.CAVALCADE_CORPUS;
test("the corpus's glTF and BVH files load and pose", {
  skip: !corpus && "CAVALCADE_CORPUS is not set",
}, async () => {
  for (const folder of ["gltf", "bvh"].map((it) => join(corpus, it))) {
    for (const name of readdirSync(folder).filter((it) => /\.(glb|bvh)$/.test(it))) {
      const armature = await load(readFileSync(join(folder, name)), { name, onWarning() {} });
      const [crowd, one] = row(armature.bake(), 1);
      if (armature.clips.length > 0) crowd.play(one, armature.clips[0], { start: 0.1 });
      assert.ok(crowd.drawList().palettes.every(Number.isFinite), name);
    }
  }
});
