import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Crowd,
  Gait,
  Gaze,
  instanceIndex,
  Legs,
  Limb,
  Mask,
  Replay,
  StateMachine,
  sample,
} from "cavalcade";
import { Matrix4, PerspectiveCamera, Vector3 } from "three";
import { assertNear, GAIT, horse, person, row, translation } from "./support.js";

test("placements are three.js's matrices", () => {
  const [crowd, matrix] = [new Crowd(), new Matrix4().makeRotationY(0.5)];
  matrix.scale(new Vector3(2, 2, 2)).setPosition(1, 2, 3);
  const [a] = crowd.spawn(horse, { positions: [1, 2, 3], yaw: 0.5, scale: 2 });
  const [b] = crowd.spawn(horse, { matrices: matrix.elements });
  assertNear(crowd.placement([a, b]), [...matrix.elements, ...matrix.elements]);
  crowd.setPlacement(a, { positions: [0, 0, 0], yaw: 1, up: "z" });
  const standing = new Matrix4()
    .makeRotationZ(1)
    .multiply(new Matrix4().makeRotationX(Math.PI / 2));
  assertNear(crowd.placement(a), standing.elements);
  assert.deepEqual([a, b].map(instanceIndex), [0, 1]);
});

test("values are for each instance or for all", () => {
  const [crowd, people] = row(person, 2);
  crowd.play(people, ["Walk", "Run"], { loop: true, speed: [1, 2] });
  crowd.advance(0.1);
  assert.deepEqual(crowd.playing(people[1]), [{ clip: "Run", time: 0.2, weight: 1 }]);
  crowd.blend(
    people,
    ["Walk", "Run"],
    [
      [1, 3],
      [1, 1],
    ],
    { start: [0.1, 0.2] },
  );
  const now = (one) => crowd.playing(one).flatMap(({ time, weight }) => [time, weight]);
  assertNear([...people].flatMap(now), [0.1, 0.25, 0.2, 0.75, 0.1, 0.5, 0.2, 0.5]);
  crowd.setWeights(people, [4, 1]);
  assertNear(now(people[1]), [0.1, 0.8, 0.2, 0.2]);
  crowd.stop(people);
  assert.deepEqual(crowd.playing(people[0]), []);
});

test("walkers follow positions on a map, and plant their feet on its ground", () => {
  const origin = [5e5, 300, 6e6];
  const [crowd, walker] = row(person, 1, { origin });
  crowd.play(walker, new Gait(person, GAIT));
  crowd.setLegs(walker, new Legs(person));
  let lowest = Infinity;
  for (let tick = 1; tick <= 100; tick++) {
    assert.equal(crowd.walkTo(walker, [5e5 + tick / 40, 300, 6e6], 1 / 50), 0);
    crowd.advance(1 / 50);
    crowd.plantFeet((points, instances) => {
      assert.ok(instances[0] === walker[0] && Math.abs(points[2] - 6e6) < 2);
      return 300.2;
    });
    if (tick > 50) lowest = Math.min(lowest, translation(crowd.bone(walker, "Foot.L"))[1]);
  }
  assertNear(crowd.placement(walker).subarray(8, 15), [1, 0, 0, 0, 2.5, 0, 0], 0.01);
  const [still, one] = row(person, 1);
  assertNear(lowest, 0.2 + translation(still.bone(one, "Foot.L"))[1], 0.02);
});

test("a rider follows its mount, and holds a point on it", async () => {
  const [[crowd, steeds], knight] = [row(horse, 2), (await sample("rider")).bake()];
  const riders = crowd.spawn(knight, new Float32Array(6));
  crowd.mount(riders, steeds, "Saddle");
  crowd.play(steeds, "Gallop", { start: 0.2 });
  crowd.play(riders, "Sit");
  crowd.reach(riders, new Limb(knight, "Hand.L"), [0.06, 0.11, 0.22], { pinned: "Saddle" });
  const saddle = new Matrix4().fromArray(crowd.bone(steeds, "Saddle"), 16);
  const reins = new Vector3(0.06, 0.11, 0.22).applyMatrix4(saddle);
  assertNear(translation(crowd.bone(riders, "Hand.L"), 1), reins.toArray(), 1e-3);
  assert.deepEqual([crowd.host(riders), crowd.riders(steeds[1])], [steeds, riders.subarray(1)]);
  assert.deepEqual(crowd.characters, [horse, knight]);
});

test("a masked layer, a look-at and an override each move only their bones", () => {
  const [crowd, people] = row(person, 4);
  crowd.setLayer(people[1], 1, { mask: new Mask(person, { Head: 1 }) });
  crowd.play(people[1], "Talk", { layer: 1, start: 0.7 });
  crowd.lookAt(people[2], new Gaze(person), [9, 1.6, 3]);
  crowd.setOverride(people[3], "Head", { rotation: [0, 0.6, 0, 0.8] });
  const turn = (bone, one) => Array.from(crowd.bone(one, bone).subarray(0, 12));
  for (const one of people.subarray(1)) {
    assert.notDeepEqual(turn("Head", one), turn("Head", people[0]));
    assertNear(turn("Foot.L", one), turn("Foot.L", people[0]));
  }
  const head = 4 * person.bones.indexOf("Head");
  assertNear(crowd.localPose(people[3]).rotations.subarray(head, head + 4), [0, 0.6, 0, 0.8]);
});

test("a ragdoll takes back the pose that boneStates gave", () => {
  const [crowd, people] = row(person, 2, { origin: [1e6, 0, 0] });
  crowd.play(people, "Run", { start: [0.1, 0.4] });
  const { matrices, velocities } = crowd.boneStates(people);
  assert.ok(velocities.some((it) => Math.abs(it) > 1));
  crowd.stop(people);
  crowd.setRagdoll(people, matrices);
  assertNear(crowd.bones(people), matrices);
});

test("a ray triggers a machine, whose events name the state", async () => {
  const man = (await sample("pikeman")).bake();
  const states = [
    { name: "guard", clip: "Guard", loop: true },
    { name: "dead", clip: "Fall" },
  ];
  const machine = new StateMachine(man, states, [{ to: "dead", trigger: "hit" }]);
  const [crowd, men] = row(man, 3);
  crowd.playMachine(men, machine);
  crowd.advance(0.1);
  const [hit, miss] = crowd.raycast(
    [
      [2, 1.2, 20],
      [2, 9, 20],
    ],
    [0, 0, -1],
  );
  assert.deepEqual([hit.instance, miss], [men[1], undefined]);
  crowd.trigger(hit.instance, "hit");
  assertNear(crowd.parameter(men, "hit"), [0, 1, 0]);
  crowd.advance(0.1);
  assert.deepEqual(Array.from(crowd.state(men)), [0, 1, 0]);
  const entered = crowd.events().filter((it) => it.kind === "entered");
  assert.deepEqual(
    entered.map((it) => [it.instance, machine.states[it.state], it.clip]),
    [[men[1], "dead", "Fall"]],
  );
});

test("a copy rolls a crowd back", () => {
  const [crowd, herd] = row(horse, 2);
  crowd.play(herd, "Walk", { loop: true });
  const saved = crowd.clone();
  crowd.advance(0.5);
  const later = crowd.checksum();
  assert.notEqual(crowd.copyFrom(saved).checksum(), later);
  crowd.advance(0.5);
  assert.equal(crowd.checksum(), later);
});

test("a draw list culls, keeps a light's casters, and has each batch's morph weights", () => {
  const crowd = new Crowd();
  const [near, behind] = crowd.spawn(person, [0, -1, -2, 0, 0, 9, 0, 0, 99]);
  crowd.setFloat(near, "Smile", 0.5);
  const camera = new PerspectiveCamera().projectionMatrix.elements;
  const list = crowd.drawList({ camera, lights: Array(6).fill([0, 0, -1, 20]) });
  const seenBy = Object.fromEntries(
    Array.from(list.instances, (it, entry) => [it, list.seenBy[entry]]),
  );
  assert.deepEqual(seenBy, { [near]: 3, [behind]: 2 });
  const [{ character, lod, morphWeights }] = list.batches;
  assert.deepEqual(
    [character === person, lod, morphWeights[person.floatChannels.indexOf("Smile")]],
    [true, 0, 0.5],
  );
});

test("arrays stay whole when the module's memory grows", () => {
  const [crowd, herd] = row(horse, 2);
  const { palettes, placements } = crowd.drawList();
  const kept = [herd, crowd.bones(herd), palettes, placements, horse.meshes[0].positions];
  const copies = kept.map((it) => it.slice());
  crowd.spawn(horse, new Float32Array(3 * 300_000));
  crowd.drawList({ share: 0.1 });
  assert.deepEqual(kept, copies);
});

test("a replay walks people through rows on a map", () => {
  const rows = {
    ids: [4, 4, 9],
    times: [0, 2, 5],
    positions: [
      [5e5, 6e6],
      [5e5, 6e6 + 2],
      [5e5, 6e6],
    ],
  };
  const replay = new Replay(rows, [new Gait(person, GAIT)]);
  const crowd = new Crowd({ origin: replay.origin });
  const { ids, instances, speeds } = replay.seek(crowd, 0.5);
  assert.deepEqual(replay.clone().seek(crowd.clone(), 1).instances, instances);
  assertNear([...ids, ...speeds, ...translation(crowd.placement(instances))], [4, 1, 0, 0, 0.5]);
  assert.deepEqual(
    [replay.seek(crowd, 3).ids.length, ...replay.seek(crowd, replay.end).ids],
    [0, 9],
  );
});
