import { Limb, sample } from "cavalcade";
import { Color } from "three";
import { type Act, ranks } from "./act.js";

/** Each rider's feet are in the stirrups, and his left hand is on the reins. */
const PINS = {
  "Foot.L": [0.4, -0.6, 0.14],
  "Foot.R": [-0.4, -0.6, 0.14],
  "Hand.L": [0.06, 0.11, 0.22],
};

export async function cavalry(): Promise<Act> {
  const armatures = await Promise.all([sample("horse"), sample("rider"), sample("lance")]);
  const { speed } = armatures[0].makeLoop("Gallop");
  const [horse, knight, lance] = armatures.map((armature) => armature.bake());
  const pins = Object.entries(PINS).map(([tip, point]) => ({ limb: new Limb(knight, tip), point }));

  return {
    eye: [9, 4.5, 11],
    target: [0, 1.5, -5],
    groundColor: 0x7d9656,
    groundSpeed: speed,
    populate(crowd, mesh, count) {
      const positions = ranks(count, [2.4, 5]);
      const [steeds, riders, lances] = [horse, knight, lance].map((it) =>
        crowd.spawn(it, positions),
      );
      crowd.play(steeds, "Gallop", { loop: true, randomPhase: true });
      crowd.play(riders, "Sit", { loop: true, randomPhase: true });
      crowd.play(lances, "Flutter", { loop: true, randomPhase: true });
      crowd.mount(riders, steeds, "Saddle");
      crowd.mount(lances, riders, "Hand.R");
      for (const { limb, point } of pins) crowd.reach(riders, limb, point, { pinned: "Saddle" });
      const shade = () => new Color().setScalar(0.3 + 1.2 * Math.random()).toArray();
      mesh.setColor(steeds, Array.from(steeds, shade));
      return undefined;
    },
  };
}
