import * as check from "./arguments.js";
import { type Axis, number, optional, text, texts } from "./arguments.js";
import { Character } from "./character.js";
import type * as native from "./generated/armature.js";
import { armatureModule } from "./module.js";
import { nativeOf, Resource, using } from "./resource.js";

/** Something that the loader left out or assumed. */
export interface Warning {
  kind: "Unsupported" | "Ambiguous" | "Malformed" | "MissingTexture";
  message: string;
}

/** A moment of a clip, in seconds. */
export interface ClipTime {
  clip: string;
  time: number;
}

export interface RetargetOptions {
  /** If this is given, each new clip is named "prefix|clip". */
  prefix?: string;
  /** For names of the source's bones, the bones that should follow them. */
  pairs?: Record<string, string>;
  /** Bones to leave in their rest pose. */
  skip?: readonly string[];
  /** When the source stands upright, if its rest pose does not. */
  reference?: ClipTime;
}

export interface RetargetReport {
  /** The names of the new clips. */
  clips: string[];
  /** Each source bone that was matched, with the bone that follows it. */
  pairs: [string, string][];
  /** The source bones whose motion was not transferred. */
  leftOut: string[];
  /** The factor from the source's distances to the target's. */
  scale: number;
}

export interface LoopOptions {
  /** The bone that root motion is taken from. The default is the armature's `hips`. */
  hips?: string;
  /** The default is the armature's `upAxis`. */
  up?: Axis;
  /** Whether a change of height is root motion, as on stairs. By default a clear rise is. */
  climbing?: boolean;
  /** The exact angle to turn in each cycle, in radians. The default is the measured one. */
  turn?: number;
  /** Whether to turn the clip so that it starts facing as the rest pose does. */
  aligned?: boolean;
  /** Whether to make the root motion straight and constant in speed, even if the clip turns. */
  steady?: boolean;
}

/** Distances are in the armature's units, and angles in radians. */
export interface LoopReport {
  /** The start and end of the part that was kept, in seconds of the original clip. */
  kept: [number, number];
  /** Whether a last frame that repeats the first was added. */
  addedFrame: boolean;
  /** The turn that was taken for drift, and removed. */
  drift: number;
  /** The height that the hips gained in each cycle, and that was removed. */
  flattened: number;
  /** The height that the loop gains in each cycle. */
  rise: number;
  /** Whether the clip was animated in place, so that its speed was measured from its feet. */
  isInPlace: boolean;
  velocity: [number, number, number];
  speed: number;
  /** The turn to the left in each cycle. */
  turn: number;
  /** All of this as a sentence. */
  summary: string;
}

/** Factors for a body's proportions. The default of 1 changes nothing. */
export interface BodyShape {
  height?: number;
  /** The length of the legs. Feet and all other bones keep their size. */
  legs?: number;
  arms?: number;
  head?: number;
  /** The thickness of the trunk and limbs. */
  girth?: number;
  /** For names of bones, factors for their length and girth. These work on any armature. */
  bones?: Record<string, readonly [number, number]>;
}

function shapeOf([height, legs, arms, head, girth]: Float64Array): BodyShape {
  return { height, legs, arms, head, girth };
}

export const BodyShape = {
  /** The shape that makes a child of about eight years from an adult. */
  child: (): BodyShape => shapeOf(armatureModule.exports.shape_factors()),
  /** The shape of a plausible adult. A seed gives the same one on every platform. */
  random: (seed: number | bigint): BodyShape =>
    shapeOf(armatureModule.exports.shape_factors(check.seed("seed", seed))),
};

export interface BakeOptions {
  /** Whether to make up to six LODs of the skeleton and the meshes. The default is true. */
  lods?: boolean;
  /** How far a pose may be from the source, as a fraction of the figure's size. The default is 1e-4. */
  tolerance?: number;
  /** For each LOD after the first, the bones that it drops, with their descendants. */
  detailLevels?: readonly (readonly string[])[];
  /** For names of bones, hit shapes in place of the fitted ones: a start, an end and a radius each. */
  capsules?: Record<string, check.Points>;
}

/** An editable skeleton with its clips and meshes, from `load` or `sample`. Edits change it in place. */
export class Armature extends Resource<native.Armature> {
  /** Use `load` or `sample`. */
  constructor(armature: native.Armature) {
    super("Armature", armature);
  }

  /** The name by which `Crowd.fromBytes` can find its character in any later version. */
  get name(): string {
    return this.native.info().name;
  }

  set name(name: string) {
    this.native.set_name(text("name", name));
  }

  get warnings(): Warning[] {
    return this.native.info().warnings;
  }

  get bones(): string[] {
    return this.native.info().bones;
  }

  get clips(): string[] {
    return this.native.info().clips;
  }

  /** The names of the morphs, and then of any other float channels. */
  get floatChannels(): string[] {
    return this.native.info().floatChannels;
  }

  get meshNames(): string[] {
    return this.native.info().meshNames;
  }

  /** The length of the file's unit, if the file says. The armature has not been scaled by it. */
  get metresPerUnit(): number | undefined {
    return this.native.info().metresPerUnit;
  }

  /** `retarget` works between any two humanoids. */
  get isHumanoid(): boolean {
    return this.native.anatomy().isHumanoid;
  }

  /** A humanoid's bones by their roles, such as `left_hand`, whatever they are called. */
  get roles(): Record<string, string> {
    return Object.fromEntries(this.native.anatomy().roles);
  }

  /** Set it if it was detected wrongly. */
  get upAxis(): Axis {
    return this.native.anatomy().upAxis;
  }

  set upAxis(up: Axis) {
    this.native.set_up_axis(check.axis("upAxis", up));
  }

  /** The bone that carries the body. Set it if it was detected wrongly. */
  get hips(): string {
    return this.native.anatomy().hips;
  }

  set hips(bone: string) {
    this.native.set_hips(text("hips", bone));
  }

  /** The bones that the figure stands on. Set them if they were detected wrongly. */
  get feet(): string[] {
    return this.native.anatomy().feet;
  }

  set feet(bones: readonly string[]) {
    this.native.set_feet(texts("feet", bones));
  }

  /** Adds every clip of another armature, which may differ in names, rest pose, units and proportions. */
  retarget(source: Armature, options: RetargetOptions = {}): RetargetReport {
    const { prefix, pairs = {}, skip = [], reference, ...rest } = check.record("options", options);
    check.noMore(rest);
    // The module cannot read an armature while it changes it, and `source` may be this one.
    return using(nativeOf("source", source, Armature, "an Armature").copy(), (copy) =>
      this.native.retarget(
        copy,
        optional(text, "prefix", prefix),
        texts("pairs", Object.entries(check.record("pairs", pairs)).flat()),
        texts("skip", skip),
        ...clipTime(reference),
      ),
    );
  }

  /** Turns a clip into a seamless loop with root motion. It may be raw motion capture, or in place. */
  makeLoop(clip: string, options: LoopOptions = {}): LoopReport {
    const {
      hips,
      up,
      climbing,
      turn,
      aligned = false,
      steady = false,
      ...rest
    } = check.record("options", options);
    check.noMore(rest);
    return this.native.make_loop(
      text("clip", clip),
      optional(text, "hips", hips),
      optional(check.axis, "up", up),
      optional(check.flag, "climbing", climbing),
      optional(number, "turn", turn),
      check.flag("aligned", aligned),
      check.flag("steady", steady),
    );
  }

  /** Prepares clips for a `Gait`: each becomes a loop with root motion, and their footfalls agree. */
  makeGait(clips: readonly string[]): LoopReport[] {
    return this.native.make_gait(texts("clips", clips));
  }

  /** Turns a clip into its difference from the rest pose, or from `reference`, for an additive layer. */
  makeAdditive(clip: string, options: { reference?: ClipTime } = {}): void {
    const { reference, ...rest } = check.record("options", options);
    check.noMore(rest);
    this.native.make_additive(text("clip", clip), ...clipTime(reference));
  }

  /** Gives constant root motion, in units per second, to a clip that is animated in place. */
  setVelocity(clip: string, velocity: ArrayLike<number>): void {
    this.native.set_velocity(text("clip", clip), check.float32s("velocity", velocity));
  }

  /** Adds a marker, which fires an event whenever playback reaches `time` seconds. */
  addMarker(clip: string, marker: string, time: number): void {
    this.native.add_marker(text("clip", clip), text("marker", marker), number("time", time));
  }

  /** Adds a marker, such as "footstep Foot.L", at each time that a foot lands. */
  markFootsteps(clip: string): void {
    this.native.mark_footsteps(text("clip", clip));
  }

  /** Adds a float channel of your own, which clips can animate and `Crowd.floats` can read. */
  addFloatChannel(name: string, defaultValue = 0): void {
    this.native.add_float_channel(text("name", name), number("defaultValue", defaultValue));
  }

  /** Gives a clip a curve for a float channel. Keys are joined by lines, or held with `step`. */
  setFloatCurve(
    clip: string,
    channel: string,
    times: ArrayLike<number>,
    values: check.Numbers,
    options: { step?: boolean } = {},
  ): void {
    const { step = false, ...rest } = check.record("options", options);
    check.noMore(rest);
    this.native.set_float_curve(
      text("clip", clip),
      text("channel", channel),
      check.float64s("times", times),
      check.float32s("values", values),
      check.flag("step", step),
    );
  }

  /** Gives the body other proportions, and fits its meshes and clips to them. */
  reshape(shape: BodyShape): void {
    const {
      height = 1,
      legs = 1,
      arms = 1,
      head = 1,
      girth = 1,
      bones = {},
      ...rest
    } = check.record("shape", shape);
    check.noMore(rest);
    const whole = Object.entries({ height, legs, arms, head, girth }).map((it) => number(...it));
    const ofBones = Object.entries(check.record("bones", bones)).flatMap(([bone, factors]) => [
      number(`the length of ${bone}`, factors?.[0]),
      number(`the girth of ${bone}`, factors?.[1]),
    ]);
    this.native.reshape(Float64Array.from([...whole, ...ofBones]), Object.keys(bones));
  }

  /** Makes up to 256 different people, with the random shapes of `seed` and the seeds after it. */
  variations(count: number, options: { seed?: number | bigint } = {}): Armature[] {
    const { seed = 0, ...rest } = check.record("options", options);
    check.noMore(rest);
    const people = this.native.variations(
      check.integer("count", count, 256),
      check.seed("seed", seed),
    );
    return people.map((person) => new Armature(person));
  }

  /** Trims a clip to a range of seconds. */
  cut(clip: string, start: number, end: number): void {
    this.native.cut(text("clip", clip), number("start", start), number("end", end));
  }

  /** Makes a clip end in its first pose, by easing in the difference over its last `seconds`. */
  closeLoop(clip: string, seconds: number): void {
    this.native.close_loop(text("clip", clip), number("seconds", seconds));
  }

  /** Adds a copy of a clip with left and right swapped. */
  mirror(clip: string, name: string): void {
    this.native.mirror(text("clip", clip), text("name", name));
  }

  /** Reparents each foot or limb that is not below its body part, as `Legs` needs, and lists them. */
  attachLimbs(): string[] {
    return this.native.attach_limbs();
  }

  /** Removes all other clips. */
  retainClips(clips: readonly string[]): void {
    this.native.retain_clips(texts("clips", clips));
  }

  /** Removes all other meshes, for example to keep one of several weapons. */
  retainMeshes(meshes: readonly string[]): void {
    this.native.retain_meshes(texts("meshes", meshes));
  }

  /** Removes the bones that no mesh needs, except `keep` and their ancestors. */
  prune(keep: readonly string[] = []): void {
    this.native.prune(texts("keep", keep));
  }

  /** Makes a character that crowds can spawn. */
  bake(options: BakeOptions = {}): Character {
    const {
      lods = true,
      tolerance,
      detailLevels = [],
      capsules = {},
      ...rest
    } = check.record("options", options);
    check.noMore(rest);
    const made = new armatureModule.exports.BakeSettings(
      check.flag("lods", lods),
      optional(number, "tolerance", tolerance),
    );
    return using(made, (settings) => {
      for (const dropped of check.list("detailLevels", detailLevels)) {
        settings.add_detail_level(texts("a detail level", dropped));
      }
      for (const [bone, shapes] of Object.entries(check.record("capsules", capsules))) {
        settings.set_capsules(bone, check.float32s("capsules", shapes));
      }
      return Character.fromBytes(this.native.bake(settings));
    });
  }

  /** Makes a copy that can be edited on its own. */
  clone(): Armature {
    return new Armature(this.native.copy());
  }
}

function clipTime(reference: ClipTime | undefined): [string | undefined, number] {
  if (reference === undefined) return [undefined, 0];
  const { clip, time } = check.record("reference", reference);
  return [text("reference.clip", clip), number("reference.time", time)];
}
