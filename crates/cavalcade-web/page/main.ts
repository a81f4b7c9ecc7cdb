// The script of a replay page. The Python package's `_replay/page.py` writes its elements and its data.

import { Character, Crowd, Gait, init, type People, Replay } from "cavalcade";
import { CrowdMesh } from "cavalcade/three";
import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";

/** Gzipped bytes in Base64. */
type Packed = string;
declare const CROWD_MODULE: Packed;

interface Data {
  rows: Record<"ids" | "times" | "positions" | "floorHeights", Packed>;
  bodies: Packed[];
  clips: string[];
  scenery: Packed | null;
  origin: number[];
  span: [number, number];
  /** For each id, an sRGB colour for each of some meshes. */
  outfits: Record<string, Record<string, number>>;
  /** sRGB colours for speeds from 0 to the top one, in place of the outfits. */
  speeds: { colors: number[]; top: number } | null;
  camera: { eye: number[]; target: number[]; fieldOfView: number };
  floor: number;
}

const SKY = 0xdde7ef;

function element<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

function unpack(packed: Packed): Promise<ArrayBuffer> {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).arrayBuffer();
}

async function open(data: Data): Promise<[Replay, Crowd]> {
  await init({ crowd: await unpack(CROWD_MODULE) });
  const character = async (it: Packed) => Character.fromBytes(await unpack(it));
  const column = async (it: Packed) => new Float64Array(await unpack(it));
  const { ids, times, positions, floorHeights } = data.rows;
  const rows = {
    ids: await column(ids),
    times: await column(times),
    positions: await column(positions),
    floorHeights: await column(floorHeights),
  };
  const bodies = await Promise.all(data.bodies.map(character));
  const crowd = new Crowd({ origin: data.origin });
  if (data.scenery) crowd.spawn(await character(data.scenery));
  return [
    new Replay(
      rows,
      bodies.map((body) => new Gait(body, data.clips)),
    ),
    crowd,
  ];
}

/** A floor and the lights, for what lies between the camera and twice its target's distance. */
function surroundings(target: THREE.Vector3, reach: number, color: number): THREE.Scene {
  const floor = new THREE.Mesh(
    new THREE.PlaneGeometry(40 * reach, 40 * reach, 20, 20),
    new THREE.MeshLambertMaterial({ color }),
  );
  floor.rotateX(-Math.PI / 2).position.set(target.x, 0, target.z);
  floor.receiveShadow = true;

  const sun = new THREE.DirectionalLight(0xfff4e0, 2);
  sun.target.position.copy(target);
  sun.position
    .set(0.36, 0.8, 0.48)
    .multiplyScalar(2 * reach)
    .add(target);
  sun.castShadow = true;
  sun.shadow.mapSize.setScalar(2048);
  sun.shadow.normalBias = reach / 1000;
  const half = 0.6 * reach;
  Object.assign(sun.shadow.camera, {
    left: -half,
    right: half,
    top: half,
    bottom: -half,
    far: 4 * reach,
  });

  const scene = new THREE.Scene().add(
    floor,
    sun,
    sun.target,
    new THREE.HemisphereLight(SKY, 0x8a8070, 1.7),
  );
  scene.background = new THREE.Color(SKY);
  scene.fog = new THREE.Fog(SKY, 4 * reach, 15 * reach);
  return scene;
}

/** Returns a function that colours those who are present. */
function dresser(mesh: CrowdMesh, { outfits, speeds }: Data): (people: People) => void {
  if (speeds) {
    const colors = speeds.colors.map((it) => new THREE.Color(it));
    const of = (speed: number) =>
      colors[Math.round(Math.min(speed / speeds.top, 1) * (colors.length - 1))];
    return (people) => mesh.setColor(people.instances, Array.from(people.speeds, of));
  }
  let dressed = new Set<bigint>();
  return ({ ids, instances }) => {
    instances.forEach((instance, entry) => {
      if (dressed.has(instance)) return;
      for (const [name, color] of Object.entries(outfits[ids[entry]]))
        mesh.setColor(instance, color, { mesh: name });
    });
    dressed = new Set(instances);
  };
}

async function main(): Promise<void> {
  const data: Data = JSON.parse(element("data").textContent);
  const [replay, crowd] = await open(data);
  const canvas = element<HTMLCanvasElement>("view");
  const renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
  renderer.shadowMap.enabled = true;

  const camera = new THREE.PerspectiveCamera();
  const controls = new OrbitControls(camera, canvas);
  camera.position.fromArray(data.camera.eye);
  controls.target.fromArray(data.camera.target);
  const reach = camera.position.distanceTo(controls.target);
  Object.assign(camera, { near: reach / 100, far: 30 * reach });
  Object.assign(controls, { maxPolarAngle: Math.PI / 2, maxDistance: 5 * reach }).update();
  const mesh = new CrowdMesh(crowd, renderer);
  const scene = surroundings(controls.target, reach, data.floor).add(mesh);
  const dress = dresser(mesh, data);
  new ResizeObserver(() => {
    renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    renderer.setSize(canvas.clientWidth, canvas.clientHeight, false);
    camera.aspect = canvas.clientWidth / canvas.clientHeight;
    // The camera was placed for a wide picture, so a narrower window keeps that picture's width.
    const slope = Math.tan(data.camera.fieldOfView / 2) * Math.max(1, 16 / 9 / camera.aspect);
    camera.fov = THREE.MathUtils.radToDeg(2 * Math.atan(slope));
    camera.updateProjectionMatrix();
  }).observe(canvas);

  const [slider, button] = [element<HTMLInputElement>("time"), element<HTMLButtonElement>("play")];
  const [start, end] = data.span;
  let [time, isPlaying, last] = [start, true, performance.now()];
  const setPlaying = (on: boolean) => {
    isPlaying = on;
    button.textContent = on ? "Pause" : "Play";
  };
  button.onclick = () => {
    if (time >= end) time = start;
    setPlaying(!isPlaying);
  };
  slider.oninput = () => {
    time = start + slider.valueAsNumber;
  };
  renderer.setAnimationLoop((now) => {
    const seconds = THREE.MathUtils.clamp((now - last) / 1000, 0, 0.5);
    last = now;
    if (isPlaying)
      time = Math.min(time + seconds * Number(element<HTMLSelectElement>("rate").value), end);
    if (time >= end) setPlaying(false);
    const people = replay.seek(crowd, time);
    dress(people);
    slider.valueAsNumber = time - start;
    element("clock").textContent = `${time.toFixed(1)} s, ${people.ids.length} present`;
    renderer.render(scene, camera);
  });
}

main().catch((error) => {
  element("clock").textContent = `This page cannot play here: ${error.message}`;
});
