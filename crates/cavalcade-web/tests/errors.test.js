import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import {
  CavalcadeError,
  Crowd,
  Gait,
  Gaze,
  Legs,
  Limb,
  Mask,
  StateMachine,
  sample,
} from "cavalcade";
import { GAIT, horse, person, row } from "./support.js";

const armature = await sample("lance");

test("an error names its cause, and the call changes nothing", () => {
  const [crowd, people] = row(person, 3);
  const [steed, gone] = crowd.spawn(horse, [0, 0, 0, 0, 0, 0]);
  crowd.despawn(gone);
  crowd.setLegs(people, new Legs(person));
  const before = crowd.checksum();
  const mistakes = [
    [() => crowd.play(people, "walk"), /no clip "walk"; did you mean "Walk"/],
    [() => crowd.play([...people, steed], "Talk"), /horse has no clip "Talk"/],
    [() => crowd.play(people, "Walk", { lop: true }), /no option "lop"/],
    [() => crowd.play(people, "Walk", true), /options must be a plain object, not boolean/],
    [
      () => crowd.play(people, "Walk", { speed: [1, 2] }),
      /length of speed is 2; it must be 3, or 1/,
    ],
    [() => crowd.play(people, "Walk", { layer: 256 }), /layer is 256/],
    [
      () => crowd.play([people[0], gone], "Walk"),
      /instances\[1\] is \d+, which has been despawned/,
    ],
    [() => crowd.play(1, "Walk"), /instances must be a handle from spawn/],
    [() => crowd.advance("1"), /seconds must be a number, not "1"/],
    [() => crowd.advance(Number.NaN), /NaN/],
    [() => crowd.spawn(armature), /from Armature.bake, not Armature/],
    [
      () =>
        crowd.spawn(horse, [
          [0, 0],
          [1, 1],
          [2, 2],
        ]),
      /must have 3 numbers/,
    ],
    [() => crowd.spawn(horse, [0, 0, "1"]), /placements\[2\] must be a number/],
    [() => crowd.spawn(horse, new Float32Array(9e6)), /at most 2000000 instances/],
    [
      () => crowd.spawn(horse, { matrices: [1, 0, 0, 5, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1] }),
      /transposed/,
    ],
    [() => crowd.tiltTo(people.slice(1), Array(3).fill([0, 1])), /must have 3 numbers/],
    [() => crowd.spawn(horse, { x: 1, y: 2, z: 3 }), /must be an array of positions/],
    [() => crowd.setFloat(people, "Smile", [1, 1, Number.NaN]), /NaN/],
    [() => crowd.setRagdoll(people, crowd.bones(people), { weight: [1, 1, 2] }), /entry 2/],
    [() => crowd.setLegs([people[0], steed], new Legs(person)), /another character/],
    [() => crowd.plantFeet(() => [1, 2]), /length of the ground's heights is 2/],
    [() => crowd.plantFeet(() => crowd.size), /from its ground function/],
    [() => crowd.plantFeet(() => crowd.free()), /from its ground function/],
    [() => crowd.plantFeet(() => assert.fail("my own")), /my own/],
    [() => crowd.drawList({ camera: new Float32Array(16) }), /no inverse/],
  ];
  for (const [mistake, cause] of mistakes) {
    assert.throws(mistake, cause);
    assert.equal(crowd.checksum(), before, `${mistake}`);
  }
});

test("any value in any place is taken or refused, and never stops the module", () => {
  const [crowd, people] = row(person, 2);
  const [gait, limb, gaze] = [new Gait(person, GAIT), new Limb(person, "Hand.L"), new Gaze(person)];
  const freed = new Mask(person, {});
  freed.free();
  const odd = [
    undefined,
    null,
    -1,
    2 ** 40,
    Number.NaN,
    "",
    "Head",
    [],
    [[]],
    {},
    [0, 1, 0],
    -1n,
    freed,
  ];
  const right = [people, "Walk", person, gait, limb, gaze, 1];
  const check = (call) => {
    try {
      call();
    } catch (error) {
      const isOurs = error instanceof TypeError && /must be|no option/.test(error.message);
      assert.ok(error instanceof CavalcadeError || isOurs, `${error.stack}`);
    }
  };
  for (const target of [crowd, person, armature.clone()]) {
    const members = Object.getOwnPropertyDescriptors(Object.getPrototypeOf(target));
    const isPublic = (name) =>
      !["constructor", "charactersOf", "despawn", "variations"].includes(name);
    for (const name of Object.keys(members).filter((it) => members[it].value && isPublic(it))) {
      for (const first of [people, "Flutter", ...odd]) {
        for (const second of [...right, ...odd]) {
          for (const third of odd) check(() => target[name](first, second, third));
        }
      }
    }
  }
  for (const type of [Crowd, Gait, Gaze, Legs, Limb, Mask, StateMachine]) {
    for (const first of [person, ...odd]) {
      for (const second of odd)
        for (const third of odd) check(() => new type(first, second, third));
    }
  }
  assert.equal(crowd.drawList().instances.length, crowd.size);
});

test("a freed object says so, and what uses it goes on", () => {
  const lance = armature.bake();
  const [crowd, lances] = row(lance, 1);
  lance[Symbol.dispose]();
  lance.free();
  assert.throws(() => crowd.spawn(lance), /this Character has been freed/);
  assert.equal(crowd.drawList().batches[0].character.meshes[0].name, "lance");
  crowd.free();
  assert.throws(() => crowd.play(lances, "Flutter"), /this Crowd has been freed/);
});

test("the module says when it has not started, and can start after a failure", () => {
  const program = `
    import { Crowd, init } from ${JSON.stringify(import.meta.resolve("cavalcade"))};
    try { new Crowd(); } catch (error) { console.log(error.message); }
    await init({ crowd: new URL("file:///missing.wasm") }).catch((error) => console.log(error.kind));
    await init();
    console.log(new Crowd().size + " instances");`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "--eval", program]);
  assert.match(`${printed}`, /await init\(\) first\nIo\n0 instances/);
});
