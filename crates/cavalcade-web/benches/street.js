// JavaScript's side of the library's `benches/hosts.rs`, which says what it does.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Character, Crowd, init } from "cavalcade";

await init();
const [baked, saved, head] = process.argv.slice(2);
const crowd = Crowd.fromBytes(readFileSync(saved), [Character.fromBytes(readFileSync(baked))]);
const people = crowd.instances;
const glancers = people.filter((_, number) => number % 3 === 0);
const positions = new Float64Array(3 * people.length);
const paces = new Float64Array(people.length);

let [tick, events, list] = [0, 0, undefined];
for await (const line of createInterface({ input: process.stdin })) {
  const start = performance.now();
  for (let frame = 0; frame < Number(line); frame++) {
    tick++;
    for (let number = 0; number < people.length; number++) {
      positions[3 * number] = number;
      positions[3 * number + 2] = tick / 64;
      paces[number] = 0.3 + ((number * 37 + tick) % 400) / 100;
    }
    crowd.setPlacement(people, positions);
    crowd.setPace(people, paces, { seconds: 0.2 });
    crowd.setOverride(glancers, head, { rotation: [0, (tick % 64) / 256, 0, 1], offset: true });
    crowd.advance(1 / 60);
    events += crowd.events().length;
    list = crowd.drawList({ out: list });
  }
  const seconds = (performance.now() - start) / 1000;
  console.log(`${seconds} ${list.palettes.at(-5)} ${crowd.checksum()} ${events}`);
}
