import { BodyShape, type Character, type Crowd, Gait, sample } from "cavalcade";
import type { CrowdMesh } from "cavalcade/three";
import { Color } from "three";
import type { Act } from "./act.js";

const GAIT = ["Idle", "Walk", "Run"];
const WARDROBE = {
  Skin: [0xf1cfb4, 0xe3b594, 0xc8956c, 0xa06d48, 0x7a4e32, 0x573624],
  Hair: [0x1b1613, 0x3b2a1e, 0x694628, 0xb8935a, 0x8c3f1e, 0xb5b2ad],
  Shirt: [0xe9e6df, 0xb23a34, 0x2f5d9b, 0x3e7d55, 0xe0b040, 0x2b2d33, 0xd78a9b, 0x86b6d6],
  Trousers: [0x27364f, 0x45618a, 0x1f2023, 0x5c5f66, 0xb09a72, 0x4a5237],
};

/** Someone's place on a circle around the middle. A walker goes round it at `speed`. */
interface Place {
  radius: number;
  angle: number;
  speed: number;
  /** Someone who stands faces this way, towards the rest of their group. */
  yaw: number;
}

function pick<T>(choices: readonly T[]): T {
  return choices[Math.floor(Math.random() * choices.length)];
}

/** Two lanes of walkers, then a ring of people who stand about in threes, and so on outwards. */
function* places(): Generator<Place> {
  for (let ring = 0; ; ring++) {
    const radius = 2.5 + 1.3 * ring;
    const stands = ring % 3 === 2;
    const seats = Math.floor((2 * Math.PI * radius) / (stands ? 5 : 2.6));
    const speed = stands ? 0 : (1.1 + 0.3 * Math.random()) * (ring % 3 ? 1 : -1);
    for (let seat = 0; seat < seats; seat++) {
      const angle = (2 * Math.PI * (seat + 0.6 * Math.random())) / seats;
      const turn = 2 * Math.PI * Math.random();
      for (const third of stands ? [0, 1, 2] : [0]) {
        yield { radius, angle, speed, yaw: turn + (2 * Math.PI * third) / 3 };
      }
    }
  }
}

function locate(people: readonly Place[], time: number, out = new Float64Array(3 * people.length)) {
  people.forEach(({ radius, angle, speed, yaw }, entry) => {
    const [now, back] = [angle + (speed * time) / radius, speed === 0 ? 0.5 : 0];
    out[3 * entry] = radius * Math.sin(now) - back * Math.sin(yaw);
    out[3 * entry + 2] = radius * Math.cos(now) - back * Math.cos(yaw);
  });
  return out;
}

function spawn(crowd: Crowd, mesh: CrowdMesh, body: Character, at: Place[]): BigUint64Array {
  const people = crowd.spawn(body, { positions: locate(at, 0), yaw: at.map((it) => it.yaw) });
  crowd.setLayer(people, 1);
  crowd.play(people, "Blink", { layer: 1, loop: true, randomPhase: true });
  for (const [name, colors] of Object.entries(WARDROBE)) {
    mesh.setColor(
      people,
      at.map(() => new Color(pick(colors)).toArray()),
      { mesh: name },
    );
  }
  return people;
}

export async function square(): Promise<Act> {
  const adult = await sample("pedestrian");
  adult.makeGait(GAIT);
  const armatures = adult.variations(6);
  armatures[5].reshape(BodyShape.child());
  const bodies = armatures.map((armature) => armature.bake());
  const gaits = bodies.map((body) => new Gait(body, GAIT));

  return {
    eye: [7, 4, 13],
    target: [0, 1, 3],
    groundColor: 0xb9b2a6,
    groundSpeed: 0,
    populate(crowd, mesh, count) {
      const next = places();
      const all = Array.from({ length: count }, () => ({
        ...next.next().value,
        body: pick(bodies),
      }));
      const groups = bodies.map((body, number) => {
        const own = all.filter((it) => it.body === body);
        const [still, moving] = [own.filter((it) => !it.speed), own.filter((it) => it.speed)];
        const standers = spawn(crowd, mesh, body, still);
        const clips = still.map(() => pick(["Talk", "Idle", "Idle2"]));
        crowd.play(standers, clips, { loop: true, randomPhase: true });

        const walkers = spawn(crowd, mesh, body, moving);
        crowd.play(walkers, gaits[number], { randomPhase: true });
        return { walkers, moving, positions: locate(moving, 0) };
      });
      let time = 0;
      return (seconds) => {
        time += seconds;
        for (const { walkers, moving, positions } of groups) {
          crowd.walkTo(walkers, locate(moving, time, positions), seconds);
        }
      };
    },
  };
}
