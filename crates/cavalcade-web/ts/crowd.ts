import * as check from "./arguments.js";
import {
  type Axis,
  flag,
  float32s,
  float64s,
  handles,
  type Instance,
  type Instances,
  type Numbers,
  noMore,
  number,
  optional,
  type Points,
  points,
  record,
  text,
} from "./arguments.js";
import { Character } from "./character.js";
import type * as Options from "./crowd-options.js";
import { type DrawList, type DrawListOptions, Writer } from "./draw-list.js";
import { invalid } from "./error.js";
import type { CrowdEvent } from "./events.js";
import type * as native from "./generated/crowd.js";
import { StateMachine } from "./machine.js";
import { crowdModule } from "./module.js";
import { type Gait, Gaze, Legs, Limb, Mask } from "./parts.js";
import { type Placements, placements } from "./placements.js";
import { plays } from "./plays.js";
import { nativeOf, Resource, using } from "./resource.js";

/** A small number for an instance, by which to keep your own data. It is used again after `despawn`. */
export function instanceIndex(instance: Instance): number {
  return Number(check.handle("instance", instance) & 0xffffffffn) - 1;
}

/**
 * Instances of characters, with their placements, playback and mounts.
 *
 * Methods take one handle or an array of them, and other values for each instance or once for all.
 * Matrices are 16 numbers by columns, as in three.js. Every array that is returned is yours to keep.
 * A call that throws has changed nothing.
 */
export class Crowd extends Resource<native.Crowd> {
  /** The objects that the user knows its characters by. */
  #characters = new Map<bigint, WeakRef<Character>>();
  #isAskingGround = false;

  constructor(options?: Options.CrowdOptions);
  /** @internal */
  constructor(crowd: native.Crowd);
  constructor(options: Options.CrowdOptions | native.Crowd = {}) {
    const { Crowd } = crowdModule.exports;
    super(
      "Crowd",
      options instanceof Crowd
        ? options
        : new Crowd(float64s("origin", only(options, "origin", [0, 0, 0]))),
    );
  }

  /** @internal */
  override get native(): native.Crowd {
    if (this.#isAskingGround) throw invalid("a crowd cannot be used from its ground function");
    return super.native;
  }

  /**
   * Loads what `toBytes` wrote, in any language. It needs every character that the crowd uses.
   * `byName` also accepts characters that have changed since, if they have the same names.
   */
  static fromBytes(
    data: check.Bytes,
    characters: readonly Character[],
    options: { byName?: boolean } = {},
  ): Crowd {
    const [bytes, byName] = [
      check.bytes("data", data),
      flag("byName", only(options, "byName", false)),
    ];
    const copies = check.list("characters", characters).map((it) => Character.unwrap(it).copy());
    const crowd = new Crowd(crowdModule.exports.Crowd.from_bytes(bytes, copies, byName));
    for (const character of characters) crowd.#remember(character);
    return crowd;
  }

  /** Serialises all state but the characters, in a format that every later release reads. */
  toBytes(): Uint8Array<ArrayBuffer> {
    return this.native.to_bytes() as Uint8Array<ArrayBuffer>;
  }

  /** A hash of all state. Crowds that had the same calls have the same one on every platform. */
  checksum(): bigint {
    return this.native.checksum();
  }

  /** Makes an independent copy, in which the same handles work. */
  clone(): Crowd {
    return new Crowd().copyFrom(this);
  }

  /** Takes all the state of another crowd, as for a rollback. */
  copyFrom(source: Crowd): this {
    if (source !== this) this.native.copy_from(nativeOf("source", source, Crowd, "a Crowd"));
    this.#characters = new Map(source.#characters);
    return this;
  }

  get origin(): Float64Array {
    return this.native.origin();
  }

  /** The number of instances. */
  get size(): number {
    return this.native.size();
  }

  get instances(): BigUint64Array {
    return this.native.instances();
  }

  /** Those that have an instance in the crowd. */
  get characters(): Character[] {
    return this.charactersOf(this.instances);
  }

  /** @internal */
  charactersOf(instances: BigUint64Array): Character[] {
    return Array.from(this.native.representatives(instances), (it) => this.character(it));
  }

  has(instance: Instance): boolean {
    return this.native.has(check.handle("instance", instance));
  }

  character(instance: Instance): Character {
    const fingerprint = this.native.fingerprint(check.handle("instance", instance));
    const known = this.#characters.get(fingerprint)?.deref();
    return known && !known.isFreed
      ? known
      : this.#remember(new Character(this.native.character(instance)));
  }

  #remember(character: Character): Character {
    this.#characters.set(character.fingerprint, new WeakRef(character));
    return character;
  }

  /** Adds an instance in the rest pose at each placement, or one at the origin, and returns their handles. */
  spawn(character: Character, at: Placements = this.origin): BigUint64Array {
    const baked = Character.unwrap(character);
    const spawned = using(placements("placements", at), (it) => this.native.spawn(baked, it));
    this.#remember(character);
    return spawned;
  }

  /** Removes instances. Their riders are dismounted, and their handles stay stale for ever. */
  despawn(instances: Instances): void {
    this.native.despawn(all(instances));
  }

  /** Switches instances to another character, such as a new bake. Clips and bones are matched by name. */
  setCharacter(instances: Instances, character: Character): void {
    this.native.set_character(all(instances), Character.unwrap(character));
    this.#remember(character);
  }

  /** Advances every clock, cross-fade and state machine, without posing anything. */
  advance(seconds: number): void {
    this.native.advance(number("seconds", seconds));
  }

  /** The animation events of the last `advance`. */
  events(): CrowdEvent[] {
    return this.native.events();
  }

  /** Plays a clip or a gait, or one of those for each instance, in place of what the layer played. */
  play(
    instances: Instances,
    clip: string | Gait | readonly (string | Gait)[],
    options: Options.PlayOptions = {},
  ): void {
    const { layer, fade, ...settings } = record("options", options);
    const sources = new Map<string | Gait, number>();
    const choices = Uint32Array.from(Array.isArray(clip) ? clip : [clip], (source) => {
      if (!sources.has(source)) sources.set(source, sources.size);
      return sources.get(source) as number;
    });
    using(plays(sources.keys(), settings), (it) =>
      this.native.play(all(instances), it, choices, ...layerAndFade({ layer, fade })),
    );
  }

  /**
   * Plays a weighted blend of up to four clips, of which a gait counts as two. `weights`, `pace`, `speed`
   * and `start` have a number for each clip, either once or for each instance in turn.
   */
  blend(
    instances: Instances,
    clips: readonly (string | Gait)[],
    weights: Numbers | Points,
    options: Options.PlayOptions = {},
  ): void {
    const { layer, fade, ...settings } = record("options", options);
    check.integer("the number of clips", check.list("clips", clips).length, 4);
    using(plays(clips, settings), (it) =>
      this.native.blend(
        all(instances),
        it,
        float64s("weights", weights),
        ...layerAndFade({ layer, fade }),
      ),
    );
  }

  /** Fades the base layer to the rest pose, or any other layer to the pose beneath it. */
  stop(instances: Instances, options: Options.OnLayer & Options.Fade = {}): void {
    using(plays([], {}), (it) =>
      this.native.blend(all(instances), it, Float64Array.of(1), ...layerAndFade(options)),
    );
  }

  /** Changes the weights of the layer's latest `blend`, and leaves its clocks alone. */
  setWeights(instances: Instances, weights: Points, options: Options.OnLayer = {}): void {
    this.native.set_weights(all(instances), float64s("weights", weights), layerOf(options));
  }

  /** Changes the playback rate. Zero pauses, and a negative rate reverses. */
  setSpeed(instances: Instances, speed: Numbers, options: Options.OnLayer = {}): void {
    this.native.set_speed(all(instances), float64s("speed", speed), layerOf(options));
  }

  /** Jumps to a time without firing events: seconds for a clip, and cycles for a gait. */
  seek(instances: Instances, time: Numbers, options: Options.OnLayer = {}): void {
    this.native.seek(all(instances), float64s("time", time), layerOf(options));
  }

  /** The clips on one layer of one instance, oldest first. */
  playing(instance: Instance, options: Options.OnLayer = {}): Options.Playing[] {
    return this.native.playing(check.handle("instance", instance), layerOf(options));
  }

  /** Sets the seeds of random choices, such as `randomPhase`. The default comes from each handle. */
  setSeed(instances: Instances, seed: number | bigint | ArrayLike<number | bigint>): void {
    const given = typeof seed === "object" && seed?.length >= 0 ? seed : [seed as number];
    const seeds = BigUint64Array.from(given, (it) => check.seed("seed", it));
    this.native.set_seed(all(instances), seeds);
  }

  /** Starts a machine in its first state. It runs until the layer is told to play or to stop. */
  playMachine(
    instances: Instances,
    machine: StateMachine,
    options: Options.OnLayer & Options.Fade = {},
  ): void {
    const made = nativeOf("machine", machine, StateMachine, "a StateMachine");
    this.native.play_machine(all(instances), made, ...layerAndFade(options));
  }

  /** Sets a trigger of each instance's machine. It stays set until a transition uses it up. */
  trigger(instances: Instances, name: string, options: Options.OnLayer = {}): void {
    this.setParameter(instances, name, 1, options);
  }

  /** Sets a number of each instance's machine, or a trigger, which 0 clears. */
  setParameter(
    instances: Instances,
    name: string,
    values: Numbers,
    options: Options.OnLayer = {},
  ): void {
    this.native.set_parameter(
      all(instances),
      text("name", name),
      float32s("values", values),
      layerOf(options),
    );
  }

  /** A number or a trigger of each instance's machine. */
  parameter(instances: Instances, name: string, options: Options.OnLayer = {}): Float32Array {
    return this.native.parameter(all(instances), text("name", name), layerOf(options));
  }

  /** The index of the state that each instance is in, or -1 if the layer has no machine. */
  state(instances: Instances, options: Options.OnLayer = {}): Int32Array {
    return this.native.state(all(instances), layerOf(options));
  }

  /** Places instances that are not mounted. Their riders move with them. */
  setPlacement(instances: Instances, at: Placements): void {
    using(placements("placements", at), (it) => this.native.set_placement(all(instances), it));
  }

  /** Each instance's model-to-world matrix, now or some seconds `ahead`. */
  placement(instances: Instances, options: { ahead?: number } = {}): Float32Array {
    return this.native.placement(all(instances), number("ahead", only(options, "ahead", 0)));
  }

  /** A matrix for each instance's root motion in the last step, in its own space. */
  rootMotion(instances: Instances): Float32Array {
    return this.native.root_motion(all(instances));
  }

  /** Sets whether `advance` applies root motion to the placements. It is off for a new instance. */
  setFollowsRootMotion(instances: Instances, follow = true): void {
    this.native.set_follows_root_motion(all(instances), flag("follow", follow));
  }

  /** Has the base layer's gait go straight ahead, at a speed in the character's units per second. */
  setPace(instances: Instances, pace: Numbers, options: Options.Ease = {}): void {
    this.native.set_pace(all(instances), float64s("pace", pace), secondsOf(options));
  }

  /** Has the base layer's gait go in any direction over the ground, in each instance's model space. */
  setVelocity(instances: Instances, velocity: Points, options: Options.Ease = {}): void {
    this.native.set_velocity(
      all(instances),
      check.vectors("velocity", velocity),
      secondsOf(options),
    );
  }

  /**
   * Moves instances to a simulation's positions at the end of a tick, and derives their headings and
   * their gaits' velocities. Call it once per tick, and then `advance` by the same `seconds`.
   *
   * @returns How many were teleported. If that is high on every tick, the positions have another unit
   *   or up axis than the placements.
   */
  walkTo(
    instances: Instances,
    positions: Points,
    seconds: number,
    options: Options.WalkOptions = {},
  ): number {
    const { headings, velocities, ...rest } = record("options", options);
    noMore(rest);
    return this.native.walk_to(
      all(instances),
      points("positions", positions),
      number("seconds", seconds),
      optional(check.vectors, "headings", headings),
      optional(check.vectors, "velocities", velocities),
    );
  }

  /** Has gaits take steps of 1/8 to 4 times their usual length, at the same velocity. */
  setStride(instances: Instances, factor: Numbers): void {
    this.native.set_stride(all(instances), float32s("factor", factor));
  }

  /** Sets how fast `walkTo` may turn instances, in radians per second. */
  setTurnRate(instances: Instances, rate: Numbers): void {
    this.native.set_turn_rate(all(instances), float32s("rate", rate));
  }

  /** Turns each instance until its up axis is along its normal, as to lay a body along a slope. */
  tiltTo(instances: Instances, normals: Points, options: Options.Ease = {}): void {
    this.native.tilt_to(all(instances), check.vectors("normals", normals), secondsOf(options));
  }

  /** Attaches each rider, with its own riders, to a socket: a bone of its host. */
  mount(
    riders: Instances,
    hosts: Instances,
    bone: string,
    options: Options.MountOptions = {},
  ): void {
    const {
      offset,
      upright = false,
      inPlace = false,
      inheritScale = true,
      ...rest
    } = record("options", options);
    noMore(rest);
    this.native.mount(
      handles("riders", riders),
      handles("hosts", hosts),
      text("bone", bone),
      optional(placements, "offset", offset),
      flag("upright", upright),
      flag("inPlace", inPlace),
      flag("inheritScale", inheritScale),
    );
  }

  /** Detaches riders. They stay where they are in the world. */
  dismount(instances: Instances): void {
    this.native.dismount(all(instances));
  }

  /** Detaches riders, and stands them upright along the world's `up` axis, which is y by default. */
  dismountUpright(instances: Instances, options: { up?: Axis } = {}): void {
    this.native.dismount_upright(all(instances), check.axis("up", only(options, "up", "y")));
  }

  /** Each instance's mount, or 0n for one that has none. */
  host(instances: Instances): BigUint64Array {
    return this.native.host(all(instances));
  }

  /** The instances that are attached directly to one. */
  riders(host: Instance): BigUint64Array {
    return this.native.riders(check.handle("host", host));
  }

  /** Adds an empty layer, from 1 to 255, or changes one. Higher layers are applied over lower ones. */
  setLayer(instances: Instances, layer: number, options: Options.LayerOptions = {}): void {
    const {
      weight = 1,
      mask,
      additive = false,
      modelSpace = false,
      ...rest
    } = record("options", options);
    noMore(rest);
    this.native.set_layer(
      all(instances),
      check.layerNumber(layer),
      float64s("weight", weight),
      mask === undefined ? null : nativeOf("mask", mask, Mask, "a Mask").copy(),
      flag("additive", additive),
      flag("modelSpace", modelSpace),
    );
  }

  /** Removes a layer at once. To avoid a pop, first fade it out with `stop`. */
  removeLayer(instances: Instances, layer: number): void {
    this.native.remove_layer(all(instances), check.layerNumber(layer));
  }

  /** Overrides one bone's transform in its parent's space, for instances of one character. */
  setOverride(instances: Instances, bone: string, options: Options.OverrideOptions): void {
    const {
      translation,
      rotation,
      scale,
      offset = false,
      weight = 1,
      ...rest
    } = record("options", options);
    noMore(rest);
    this.native.set_override(
      all(instances),
      text("bone", bone),
      optional(check.vectors, "translation", translation),
      optional(check.quaternions, "rotation", rotation),
      optional(check.vectors, "scale", scale),
      flag("offset", offset),
      float64s("weight", weight),
    );
  }

  removeOverride(instances: Instances, bone: string): void {
    this.native.remove_override(all(instances), text("bone", bone));
  }

  /**
   * Lays whole poses, such as a physics engine's, over instances of one character. `bones` is as
   * {@link bones} gives them. Call it after `advance`. A `weight` of 0 ends it, with any pose.
   */
  setRagdoll(instances: Instances, bones: Points, options: { weight?: Numbers } = {}): void {
    const weights = float64s("weight", only(options, "weight", 1));
    this.native.set_ragdoll(all(instances), float64s("bones", bones), weights);
  }

  /** Holds a morph or other float channel at given values, whatever the instances play. */
  setFloat(instances: Instances, channel: string, values: Numbers): void {
    this.native.set_float(all(instances), text("channel", channel), float32s("values", values));
  }

  /** Gives a channel that `setFloat` holds back to the clips. */
  clearFloat(instances: Instances, channel: string): void {
    this.native.clear_float(all(instances), text("channel", channel));
  }

  /** A channel's value for each instance, after all fades and layers. */
  floats(instances: Instances, channel: string): Float32Array {
    return this.native.floats(all(instances), text("channel", channel));
  }

  /** Turns on foot IK, which `plantFeet` then runs. */
  setLegs(instances: Instances, legs: Legs): void {
    this.native.set_legs(all(instances), nativeOf("legs", legs, Legs, "Legs"));
  }

  removeLegs(instances: Instances): void {
    this.native.remove_legs(all(instances));
  }

  /**
   * Runs foot IK for every unmounted instance that has legs. Call it once per tick, after `advance`.
   * It moves no placement, so keep each roughly on the ground yourself.
   *
   * @param ground The height of a level floor, or a function, which must not use this crowd. By
   *   default, each instance stands on a level floor at the height of its placement.
   */
  plantFeet(ground?: number | Options.Ground): void {
    if (ground === undefined) {
      this.native.plant_feet_level();
      return;
    }
    const ask = typeof ground === "function" ? ground : () => number("ground", ground);
    const answers = {
      normals: undefined as Float32Array | undefined,
      heights: (probes: Float64Array, instances: BigUint64Array) => {
        const found = ask(probes, instances);
        const hasNormals = typeof found === "object" && found !== null && "heights" in found;
        if (hasNormals) answers.normals = check.vectors("the ground's normals", found.normals);
        return float64s("the ground's heights", hasNormals ? found.heights : found);
      },
    };
    const crowd = this.native;
    this.#isAskingGround = true;
    try {
      crowd.plant_feet(answers);
    } finally {
      this.#isAskingGround = false;
    }
  }

  /** Turns each instance's head towards a point. Call it again to move the points. */
  lookAt(instances: Instances, gaze: Gaze, at: Points, options: Options.Ease = {}): void {
    const chain = nativeOf("gaze", gaze, Gaze, "a Gaze");
    this.native.look_at(all(instances), chain, points("points", at), secondsOf(options));
  }

  lookAway(instances: Instances, gaze: Gaze, options: Options.Ease = {}): void {
    this.native.look_away(
      all(instances),
      nativeOf("gaze", gaze, Gaze, "a Gaze"),
      secondsOf(options),
    );
  }

  /** Has one limb of each instance reach for a point, with two-bone IK. */
  reach(instances: Instances, limb: Limb, to: Points, options: Options.ReachOptions = {}): void {
    const {
      pinned,
      host,
      rotation,
      fade = 0,
      weight = 1,
      soft = 0,
      pole,
      ...rest
    } = record("options", options);
    noMore(rest);
    this.native.reach(
      all(instances),
      nativeOf("limb", limb, Limb, "a Limb"),
      points("points", to),
      optional(text, "pinned", pinned),
      optional(handles, "host", host),
      optional(check.quaternions, "rotation", rotation),
      number("fade", fade),
      float64s("weight", weight),
      number("soft", soft),
      optional(check.vectors, "pole", pole),
    );
  }

  letGo(instances: Instances, limb: Limb, options: Options.Fade = {}): void {
    const fade = number("fade", only(options, "fade", 0));
    this.native.let_go(all(instances), nativeOf("limb", limb, Limb, "a Limb"), fade);
  }

  /** One bone's world matrix for each instance, with the same bits on every platform. */
  bone(instances: Instances, bone: string): Float32Array {
    return this.native.bone(all(instances), text("bone", bone));
  }

  /** The world matrix of every bone, for each of some instances of one character. */
  bones(instances: Instances): Float32Array {
    return this.native.bones(all(instances));
  }

  /** Every bone's local transform, after all layers, overrides and IK, for instances of one character. */
  localPose(instances: Instances): Options.LocalPose {
    return this.native.local_pose(all(instances));
  }

  /** Every bone's matrix and velocities, from which a physics engine starts a ragdoll. */
  boneStates(instances: Instances): Options.BoneStates {
    return this.native.bone_states(all(instances));
  }

  /** A sphere around each instance and its riders, as x, y, z and a radius that includes `margin`. */
  tightBounds(instances: Instances, options: { margin?: number } = {}): Float32Array {
    return this.native.tight_bounds(all(instances), number("margin", only(options, "margin", 0)));
  }

  /** The hit shapes of instances of one character, in world space: a start, an end and a radius each. */
  capsules(instances: Instances): Float32Array {
    return this.native.capsules(all(instances));
  }

  /** The first capsule that each ray hits. Each call finds all bounds, so cast a tick's rays together. */
  raycast(
    origins: Points,
    directions: Points,
    options: Options.RayOptions = {},
  ): (Options.Hit | undefined)[] {
    const {
      maxDistance = Infinity,
      radius = 0,
      ignore = 0n,
      ahead = 0,
      ...rest
    } = record("options", options);
    noMore(rest);
    return this.native.raycast(
      points("origins", origins),
      check.vectors("directions", directions),
      float32s("maxDistance", maxDistance),
      float32s("radius", radius),
      handles("ignore", ignore),
      number("ahead", ahead),
    );
  }

  /** Poses instances for a renderer of your own. `cavalcade/three` calls this for you. */
  drawList(options: DrawListOptions = {}): DrawList {
    const {
      instances,
      camera,
      height = 1080,
      lights = [],
      margin = 0,
      ahead = 0,
      share,
      shareFrom,
      withoutGoalsFrom,
      withoutOverridesFrom,
      withoutLayersFrom,
      withoutMorphsFrom,
      out,
      ...rest
    } = record("options", options);
    noMore(rest);
    const writer = new Writer(optional(record, "out", out), (instance) => this.character(instance));
    const batches = this.native.draw_list(
      writer,
      optional(handles, "instances", instances),
      optional(float32s, "camera", camera),
      float32s("lights", lights),
      check.integer("height", height),
      number("margin", margin),
      number("ahead", ahead),
      optional(number, "share", share),
      optional(lod, "shareFrom", shareFrom),
      optional(lod, "withoutGoalsFrom", withoutGoalsFrom),
      optional(lod, "withoutOverridesFrom", withoutOverridesFrom),
      optional(lod, "withoutLayersFrom", withoutLayersFrom),
      optional(lod, "withoutMorphsFrom", withoutMorphsFrom),
    );
    return writer.finish(batches);
  }
}

function all(instances: Instances): BigUint64Array {
  return handles("instances", instances);
}

/** The one option of a method that has no other. */
function only<T extends object, K extends keyof T>(
  options: T,
  key: K,
  fallback: NonNullable<T[K]>,
): NonNullable<T[K]> {
  const { [key]: value = fallback, ...rest } = record("options", options);
  noMore(rest);
  return value as NonNullable<T[K]>;
}

function layerOf(options: Options.OnLayer): number {
  return check.layerNumber(only(options, "layer", 0));
}

function layerAndFade(options: Options.OnLayer & Options.Fade): [number, number] {
  const { fade = 0, ...rest } = record("options", options);
  return [layerOf(rest), number("fade", fade)];
}

function secondsOf(options: Options.Ease): number {
  return number("seconds", only(options, "seconds", 0));
}

/** Infinity, for never, is past every LOD. */
function lod(name: string, value: number): number {
  return check.integer(name, value === Infinity ? 255 : value);
}
