// The page's controls, and its frame loop. Text from files is only ever set as text.

import { Crowd, init } from "cavalcade";
import { CrowdMesh } from "cavalcade/three";
import { Raycaster, Vector2 } from "three";
import type { Act } from "./act.js";
import { cavalry } from "./cavalry.js";
import { bake, own } from "./own.js";
import { square } from "./square.js";
import { Stage } from "./stage.js";

const canvas = document.querySelector("canvas") as HTMLCanvasElement;
const controls = document.forms[0].elements as unknown as {
  [Name in "scene" | "clip"]: HTMLSelectElement;
} & { [Name in "count" | "files"]: HTMLInputElement } & {
  [Name in "counted" | "times" | "message"]: HTMLOutputElement;
};

function say(message: string, failed = false): void {
  controls.message.value = message;
  controls.message.classList.toggle("failed", failed);
}

addEventListener("error", (event) => say(event.message, true));
addEventListener("unhandledrejection", (event) => say(event.reason.message, true));

await init();
const stage = new Stage(canvas);
const crowd = new Crowd();
const mesh = new CrowdMesh(crowd, stage.renderer);
stage.scene.add(mesh);

const acts: Record<string, Act> = { cavalry: await cavalry() };
let act = acts.cavalry;
let tick: ReturnType<Act["populate"]>;

function showCount(): number {
  const count = Number((10 ** controls.count.valueAsNumber).toPrecision(2));
  controls.counted.value = Math.round(count).toLocaleString();
  return Math.round(count);
}

function populate(): void {
  tick = undefined;
  crowd.despawn(crowd.instances);
  tick = act.populate(crowd, mesh, showCount());
}

async function changeScene(): Promise<void> {
  if (controls.scene.value === "square") acts.square ??= await square();
  act = acts[controls.scene.value] ?? act;
  (document.getElementById("clips") as HTMLElement).hidden = act !== acts.own;
  stage.set(act);
  populate();
}

async function open(files: File[]): Promise<void> {
  if (files.length === 0) return;
  const notes: string[] = [];
  const character = await bake(files, (warning) => notes.push(warning.message));
  acts.own = own(character, () => controls.clip.value);
  controls.clip.replaceChildren(...character.clips.map((clip) => new Option(clip, clip)));
  controls.clip.value = character.clips.find((clip) => /walk/i.test(clip)) ?? character.clips[0];
  controls.scene.value = "own";
  controls.scene.selectedOptions[0].hidden = false;
  await changeScene();
  say([`${character.name} has ${character.bones.length} bones.`, ...notes.slice(0, 3)].join("\n"));
}

function pick({ offsetX, offsetY }: MouseEvent): void {
  const raycaster = new Raycaster();
  const pointer = new Vector2(
    (2 * offsetX) / canvas.clientWidth - 1,
    1 - (2 * offsetY) / canvas.clientHeight,
  );
  raycaster.setFromCamera(pointer, stage.camera);
  const hit = mesh.pick(raycaster);
  if (!hit) return;
  mesh.setColor(hit.instance, "red");
  say(`You picked ${hit.bone} of ${crowd.character(hit.instance).name}.`);
}

controls.scene.onchange = changeScene;
controls.clip.onchange = populate;
controls.count.oninput = showCount;
controls.count.onchange = populate;
controls.files.onchange = () => open(Array.from(controls.files.files ?? []));
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  open(Array.from(event.dataTransfer?.files ?? []));
};
// The end of a drag is a click too.
canvas.onpointerdown = (down) => {
  canvas.onclick = (up) => Math.hypot(up.x - down.x, up.y - down.y) < 4 && pick(up);
};
await changeScene();

const spent = { frames: 0, whole: 0, advancing: 0, posing: 0 };
const pose = mesh.update.bind(mesh);
mesh.update = (camera) => timed("posing", () => pose(camera));

function timed(part: "advancing" | "posing", work: () => void): void {
  const start = performance.now();
  work();
  spent[part] += performance.now() - start;
}

function showTimes(): void {
  const each = (total: number) => `${(total / spent.frames).toFixed(1)} ms`;
  const posed = mesh.drawList?.instances.length ?? 0;
  controls.times.value = [
    `Frame: ${each(spent.whole)}`,
    `Advancing: ${each(spent.advancing)}`,
    `Culling and posing: ${each(spent.posing)}`,
    `${posed.toLocaleString()} of ${crowd.size.toLocaleString()} instances posed`,
    `${stage.renderer.info.render.triangles.toLocaleString()} triangles`,
  ].join("\n");
  Object.assign(spent, { frames: 0, whole: 0, advancing: 0, posing: 0 });
}

let last: number | undefined;
stage.renderer.setAnimationLoop((now) => {
  const elapsed = now - (last ?? now);
  last = now;
  const seconds = Math.min(elapsed / 1000, 0.1);
  timed("advancing", () => {
    if (seconds > 0) tick?.(seconds);
    crowd.advance(seconds);
  });
  stage.render(act.groundSpeed * seconds);
  spent.frames++;
  spent.whole += elapsed;
  if (spent.whole > 500) showTimes();
});
