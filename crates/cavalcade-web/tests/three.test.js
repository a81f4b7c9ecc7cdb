// `cavalcade/three` in Chromium, loaded with no bundler.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { openPage, serve } from "./browser.js";

const corpus = process.env.CAVALCADE_CORPUS;
const server = await serve({
  studio: new URL("studio/", import.meta.url),
  cavalcade: import.meta.resolve("cavalcade/package.json"),
  three: new URL("..", import.meta.resolve("three")),
  corpus: corpus && pathToFileURL(`${corpus}/`),
});
const { page, faults, close } = await openPage(`${server.url}/studio/index.html`);
after(() => close().then(server.close));

async function studio(name, settings) {
  const call = async ([name, settings]) => (await import("/studio/studio.js"))[name](settings);
  const result = await page.evaluate(call, [name, settings]);
  assert.deepEqual(faults.splice(0), []);
  return result;
}

const horse = { url: "/cavalcade/samples/horse.glb", clip: "Gallop", eye: [6, 2.5, 3] };
const person = { url: "/cavalcade/samples/pedestrian.glb", clip: "Walk" };
const face = { eye: [0.45, 1.6, 0.55], target: [0.1, 1.6, 0] };
const SHOTS = {
  "in sunlight": horse,
  "under a spot light": { ...person, light: "spot" },
  "under a point light": { ...person, light: "point" },
  "with its own materials": { ...person, ownMaterials: true },
  "under a scene's override material": { ...person, override: true },
  "with morphs": { ...person, ...face, clip: "Idle", morphs: { JawOpen: 1, Blink: 0.8 } },
  "when only its shadow is in view": {
    ...person,
    lightAt: [9, 3, -12],
    eye: [-4.2, 1.2, 5.6],
    target: [-5.1, 0, 6.8],
    seenBy: [2],
  },
  "with a texture": { url: "/corpus/gltf/Fox.glb", clip: "Run", scale: 0.012, ownMaterials: true },
  "with rigid meshes": { url: "/corpus/gltf/Knight.glb", clip: "Walking_A", scale: 0.7 },
};
for (const [name, shot] of Object.entries(SHOTS)) {
  const skip = shot.url.startsWith("/corpus") && !corpus && "CAVALCADE_CORPUS is not set";
  test(`a figure matches three.js's own skinning ${name}`, { skip }, async (context) => {
    const { covered, wrong, later, seenBy, picture } = await studio("compare", shot);
    if (process.env.PICTURES) {
      writeFileSync(`${process.env.PICTURES}/${name}.png`, picture.split(",")[1], "base64");
    }
    context.diagnostic(`${wrong} of ${covered} pixels differ, and ${later} in another pose`);
    assert.ok(covered > 2000);
    assert.ok(wrong < 0.01 * covered);
    assert.ok(later > 0.01 * covered);
    assert.deepEqual(seenBy, shot.seenBy ?? [3]);
  });
}

test("the README's lines take a glTF to a walking crowd", async () => {
  const readme = readFileSync(new URL("../README.md", import.meta.url), "utf8");
  const { covered, moved } = await studio("readme", readme.split("```js\n")[2].split("```")[0]);
  assert.ok(covered > 5000 && moved > 1000, `${covered} ${moved}`);
});

test("colours follow their instances through culling, and end with them", async () => {
  const [green, blue, red, cleared, inherited] = await studio("colors");
  assert.ok(green[1] > 0 && green[0] + green[2] === 0, `${green}`);
  assert.ok(blue[2] > 0 && blue[0] + blue[1] === 0, `${blue}`);
  assert.ok(red[0] > 0 && red[1] + red[2] === 0, `${red}`);
  assert.deepEqual([cleared, inherited], Array(2).fill([255, 255, 255]));
});

test("a raycaster finds the instance, at a distance in the scene's units", async () => {
  const { found, beyondFar } = await studio("pick");
  const [[instance, eye, flank], ...others] = found;
  assert.deepEqual([instance, others, beyondFar], [1, [], 0]);
  assert.ok(Math.abs(eye - 9) < 1e-3 && flank > 0.3 && flank < 1, `${eye} ${flank}`);
});

test("the camera culls and chooses LODs as a crowd grows and shrinks, and nothing is left behind", async () => {
  const { counts, before, after } = await studio("herd");
  const [few, many, fewAgain] = counts;
  assert.ok(many.posed > 480 && many.posed < 510 && many.lods >= 5, JSON.stringify(many));
  for (const { listed, drawn } of counts) assert.equal(drawn, listed);
  assert.equal(fewAgain.posed, few.posed);
  assert.deepEqual(after, before);
});

test("it behaves as other objects do with mirrors, copies, saving and layers", async () => {
  const { alone, ...others } = await studio("scenes");
  assert.ok(alone > 1000);
  assert.deepEqual(others, { saved: 4, mirrored: alone, copied: alone, hidden: 0 });
});
