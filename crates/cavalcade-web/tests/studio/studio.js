// Draws one scene with three.js's own skinning, and with a crowd. It runs in the browser.

import { Crowd, load, sample } from "cavalcade";
import { CrowdMesh } from "cavalcade/three";
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { Reflector } from "three/addons/objects/Reflector.js";

const SIZE = 320;
const LIGHTS = { sun: THREE.DirectionalLight, spot: THREE.SpotLight, point: THREE.PointLight };
const renderer = new THREE.WebGLRenderer({ preserveDrawingBuffer: true });
renderer.setSize(SIZE, SIZE);
renderer.shadowMap.enabled = true;
const matte = new THREE.MeshStandardMaterial({ color: 0xcc8844 });

function stage({
  light: kind = "sun",
  lightAt = [2, 4, -2.5],
  eye = [3, 1.6, 2],
  target = [0, 0.8, 0],
  override,
} = {}) {
  const light = new LIGHTS[kind](0xffffff, kind === "sun" ? 2 : 60);
  light.position.fromArray(lightAt);
  light.castShadow = true;
  const floor = new THREE.Mesh(new THREE.PlaneGeometry(40, 40), new THREE.MeshStandardMaterial());
  floor.rotateX(-Math.PI / 2).receiveShadow = true;
  const scene = new THREE.Scene().add(light, floor, new THREE.HemisphereLight(0xffffff, 0x222222));
  scene.overrideMaterial = override ? new THREE.MeshNormalMaterial() : null;
  const camera = new THREE.PerspectiveCamera(35);
  camera.position.fromArray(eye);
  camera.lookAt(...target);
  const shoot = () => {
    renderer.render(scene, camera);
    const [gl, pixels] = [renderer.getContext(), new Uint8Array(4 * SIZE * SIZE)];
    gl.readPixels(0, 0, SIZE, SIZE, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    return pixels;
  };
  return { scene, camera, shoot };
}

function differing(a, b) {
  let count = 0;
  for (let at = 0; at < a.length; at += 4) {
    count += [0, 1, 2].some((part) => Math.abs(a[at + part] - b[at + part]) > 12);
  }
  return count;
}

const fetched = async (url) => (await fetch(url)).arrayBuffer();
const horse = async () => (await sample("horse")).bake();

/** Counts the pixels that a figure covers or shades, those that differ, and those that do a little later. */
export async function compare({
  url,
  clip,
  time = 0.3,
  scale = 1,
  morphs = {},
  ownMaterials,
  ...shot
}) {
  const [file, { scene, shoot }] = [await fetched(url), stage(shot)];
  const empty = shoot();
  const parent = new THREE.Group().rotateY(0.3).translateX(0.1);
  parent.scale.setScalar(scale);
  scene.add(parent);

  const gltf = await new GLTFLoader().parseAsync(file, "");
  const mixer = new THREE.AnimationMixer(gltf.scene);
  mixer.clipAction(gltf.animations.find((it) => it.name === clip)).play();
  mixer.update(time);
  gltf.scene.traverse((it) => {
    if (!it.isMesh) return;
    Object.assign(it, { castShadow: true, receiveShadow: true, frustumCulled: false });
    // A crowd's default material takes only colours from the file.
    Object.assign(it.material, { roughness: 1, metalness: 0, shadowSide: THREE.BackSide });
    if (!ownMaterials) it.material = matte;
    for (const [name, index] of Object.entries(it.morphTargetDictionary ?? {})) {
      it.morphTargetInfluences[index] = morphs[name] ?? it.morphTargetInfluences[index];
    }
  });
  parent.add(gltf.scene.rotateY(0.5));
  const wanted = shoot();

  // A fine LOD would otherwise be compared with the full mesh.
  const character = (await load(file)).bake({ lods: false });
  const crowd = new Crowd();
  const [far, near] = crowd.spawn(character, { positions: [0, -1e4, 0, 0, 0, 0], yaw: 0.5 });
  crowd.play([far, near], clip, { loop: true, start: [0, time] });
  for (const [name, weight] of Object.entries(morphs)) crowd.setFloat(near, name, weight);
  const mesh = new CrowdMesh(crowd, renderer, {
    material: () => (ownMaterials ? undefined : matte),
  });
  await mesh.prepare();
  parent.clear().add(mesh);
  const wrong = differing(shoot(), wanted);
  const seenBy = Array.from(mesh.drawList.seenBy);
  const picture = renderer.domElement.toDataURL();

  for (const name of Object.keys(morphs)) crowd.clearFloat(near, name);
  if (Object.keys(morphs).length === 0) mesh.view.ahead = 0.1;
  const later = differing(shoot(), wanted);
  mesh.dispose();
  return { covered: differing(empty, wanted), wrong, later, seenBy, picture };
}

/** The colour in the middle of a horse after each of some changes. */
export async function colors() {
  const { scene, shoot } = stage({ eye: [5, 1.2, 0], target: [0, 1.2, 0] });
  const [character, crowd] = [await horse(), new Crowd()];
  const mesh = new CrowdMesh(crowd, renderer, { material: () => new THREE.MeshBasicMaterial() });
  scene.add(mesh);
  const middle = () =>
    Array.from(
      shoot()
        .subarray(4 * (SIZE * SIZE + SIZE) * 0.5)
        .subarray(0, 3),
    );
  const [unseen, steed] = crowd.spawn(character, [0, -99, 0, 0, 0, 0]);
  const steps = [
    () => mesh.setColor([unseen, steed], [1, 0, 0, 0, 1, 0]),
    () => mesh.setColor(steed, "blue", { mesh: character.meshes[0].name }),
    () => mesh.setColor(steed, 0xff0000),
    () => mesh.setColor(steed, null),
    () => {
      mesh.setColor(steed, "blue");
      crowd.despawn(steed);
      crowd.spawn(character);
    },
  ];
  return steps.map((step) => step() ?? middle());
}

export async function pick() {
  const { scene, camera, shoot } = stage({ eye: [9, 2.4, 4], target: [0, 2.4, 4] });
  const [character, crowd] = [await horse(), new Crowd({ origin: [5e5, 0, 0] })];
  const herd = crowd.spawn(character, [5e5, 0, -3, 5e5, 0, 2, 5e5 + 2, 0, 2]);
  const mesh = new CrowdMesh(crowd, renderer);
  mesh.view.instances = herd.subarray(0, 2);
  mesh.scale.setScalar(2);
  scene.add(mesh);
  shoot();
  const raycaster = new THREE.Raycaster();
  raycaster.setFromCamera(new THREE.Vector2(), camera);
  const hits = raycaster.intersectObject(scene).filter((hit) => hit.object === mesh);
  raycaster.far = 5;
  const beyondFar = raycaster.intersectObject(mesh).length;
  const found = hits.map(({ instance, distance, point }) => [
    herd.indexOf(instance),
    distance + point.x,
    point.x,
  ]);
  return { found, beyondFar };
}

/** A file of horses that goes into the distance, and what is left on the GPU afterwards. */
export async function herd() {
  const { scene, shoot } = stage({ eye: [0, 3, 0], target: [0, 0, -50] });
  shoot();
  const before = { ...renderer.info.memory };
  const [character, crowd] = [await horse(), new Crowd()];
  const mesh = new CrowdMesh(crowd, renderer);
  mesh.castShadow = false;
  scene.add(mesh);
  const counts = [10, 1000, 10].map((count) => {
    crowd.despawn(crowd.instances);
    crowd.spawn(
      character,
      Array.from({ length: count }, (_, it) => [0, 0, (it - count / 2) * 2]),
    );
    shoot();
    const { instances, batches } = mesh.drawList;
    const triangles = ({ lod, start, end }) =>
      character.meshes.reduce(
        (sum, it) => sum + (it.lodIndices[lod].length / 3) * (end - start),
        0,
      );
    const listed = batches.reduce((sum, it) => sum + triangles(it), 0);
    return {
      posed: instances.length,
      lods: batches.length,
      listed,
      drawn: renderer.info.render.triangles - 2,
    };
  });
  mesh.dispose();
  return { counts, before, after: { ...renderer.info.memory } };
}

/** Runs a program that expects a scene, and counts the pixels that it covers and then changes. */
export async function readme(program) {
  const { scene, camera, shoot } = stage({ eye: [15, 3, 8], target: [15, 0, -5] });
  const empty = shoot();
  Object.assign(globalThis, { scene, camera, renderer, timer: new THREE.Timer() });
  const source = program.replace(
    "walker.glb",
    `${location.origin}/cavalcade/samples/pedestrian.glb`,
  );
  await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  const first = shoot();
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  renderer.setAnimationLoop(null);
  return { covered: differing(empty, first), moved: differing(first, shoot()) };
}

/** The pixels that a horse covers: alone, beside a mirror, in a copy of the scene, and in another layer. */
export async function scenes() {
  const { scene, shoot } = stage({ eye: [9, 1.2, 0], target: [0, 1.2, 0] });
  const [character, crowd] = [await horse(), new Crowd()];
  crowd.spawn(character, [0, 0, 0, 30, 0, 3]);
  const mesh = new CrowdMesh(crowd, renderer, {
    material: () => new THREE.MeshBasicMaterial({ color: "red" }),
  });
  const red = () =>
    shoot().filter((it, at, all) => at % 4 === 0 && it > 0 && all[at + 1] === 0).length;
  scene.add(mesh);
  const alone = red();
  const saved = scene.toJSON().object.children.length;

  const mirror = new Reflector(new THREE.PlaneGeometry(0.2, 0.2), {
    textureWidth: SIZE,
    textureHeight: SIZE,
  });
  mirror.rotateY(Math.PI / 2).position.set(2, 3, 0);
  mirror.renderOrder = -1;
  scene.add(mirror);
  const mirrored = red();
  const copy = mesh.clone();
  scene.remove(mirror, mesh).add(copy);
  const copied = red();
  copy.layers.set(3);
  return { alone, saved, mirrored, copied, hidden: red() };
}
