// What is made once for a character, from the names of its clips and bones.

import { flag, float64s, noMore, number, optional, record, text, texts } from "./arguments.js";
import { Character } from "./character.js";
import type * as native from "./generated/crowd.js";
import { crowdModule } from "./module.js";
import { Resource } from "./resource.js";

/** A blend space of loops, such as an idle, a walk and a run, which matches any velocity. */
export class Gait extends Resource<native.Gait> {
  /** Prepare the clips with `Armature.makeGait` before baking. */
  constructor(character: Character, clips: readonly string[]) {
    super("Gait", new crowdModule.exports.Gait(Character.unwrap(character), texts("clips", clips)));
  }

  /** Each clip's own speed over the ground, slowest first. */
  get paces(): number[] {
    return Array.from(this.native.paces());
  }

  /** The seconds that one cycle takes at a pace. */
  cycleTime(pace: number): number {
    return this.native.cycle_time(number("pace", pace));
  }
}

/** A bone mask, which scales a layer's weight for each bone. See `Crowd.setLayer`. */
export class Mask extends Resource<native.Mask> {
  /**
   * @param branches Weights from 0 to 1, such as `{ Spine: 1 }`, each for a bone and its descendants.
   *   Later ones override earlier ones, and all other bones have 0.
   * @param options `floats` has weights for morphs and other float channels. The rest have 1.
   */
  constructor(
    character: Character,
    branches: Record<string, number>,
    options: { floats?: Record<string, number> } = {},
  ) {
    const { floats = {}, ...rest } = record("options", options);
    noMore(rest);
    const columns = (name: string, weights: Record<string, number>) =>
      [Object.keys(record(name, weights)), float64s(name, Object.values(weights))] as const;
    const [bones, channels] = [columns("branches", branches), columns("floats", floats)];
    super("Mask", new crowdModule.exports.Mask(Character.unwrap(character), ...bones, ...channels));
  }
}

/** The foot IK setup of a character with one to four feet. See `Crowd.setLegs`. */
export class Legs extends Resource<native.Legs> {
  /** @param options `locks: false` lets a planted foot slide with the animation. */
  constructor(character: Character, options: { locks?: boolean } = {}) {
    const { locks = true, ...rest } = record("options", options);
    noMore(rest);
    super("Legs", new crowdModule.exports.Legs(Character.unwrap(character), flag("locks", locks)));
  }
}

export interface GazeOptions {
  /** The head bone, which is detected by default. Its parent and grandparent share the turn. */
  head?: string;
  /** How far it may turn to either side, and up or down, in radians. The default is 80° and 50°. */
  limits?: readonly [number, number];
}

/** A look-at chain: the bones that turn a head towards a point. See `Crowd.lookAt`. */
export class Gaze extends Resource<native.Gaze> {
  constructor(character: Character, options: GazeOptions = {}) {
    const { head, limits, ...rest } = record("options", options);
    noMore(rest);
    const settings = [optional(text, "head", head), optional(float64s, "limits", limits)] as const;
    super("Gaze", new crowdModule.exports.Gaze(Character.unwrap(character), ...settings));
  }
}

/** A two-bone IK chain: the arm or leg that ends in `tip`. See `Crowd.reach`. */
export class Limb extends Resource<native.Limb> {
  constructor(character: Character, tip: string) {
    super("Limb", new crowdModule.exports.Limb(Character.unwrap(character), text("tip", tip)));
  }
}
