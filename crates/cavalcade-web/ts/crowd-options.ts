// The options and results of a crowd's methods.

import type { Instance, Instances, Numbers, Points } from "./arguments.js";
import type { Mask } from "./parts.js";
import type { Placements } from "./placements.js";
import type { PlaySettings } from "./plays.js";

export interface CrowdOptions {
  /**
   * A point near the crowd, for coordinates that are too large for `float32`, as a map's are. Give
   * positions and ground heights in your own coordinates. Results and cameras are measured from it.
   */
  origin?: ArrayLike<number>;
}

export interface OnLayer {
  /** 0 for the base layer, which is the default, or a layer that `setLayer` added. */
  layer?: number;
}

export interface Fade {
  /** The seconds of the cross-fade. The default is 0. */
  fade?: number;
}

export interface Ease {
  /** How long the change takes. The default is 0. */
  seconds?: number;
}

export interface PlayOptions extends PlaySettings, OnLayer, Fade {}

/** A clip that an instance is playing. */
export interface Playing {
  clip: string;
  time: number;
  weight: number;
}

export interface WalkOptions {
  /** Directions to face. With none, or a zero one, an instance faces the way that it goes. */
  headings?: Points;
  /** Used only where positions give no velocity, so that a newcomer enters walking. */
  velocities?: Points;
}

export interface MountOptions {
  /** The riders' placements in the socket's space. */
  offset?: Placements;
  /** Whether to cancel the socket's own axes and scale, so that a rider stands as its mount does. */
  upright?: boolean;
  /** Whether the riders stay where they are in the world as they mount. */
  inPlace?: boolean;
  /** False inherits the socket's position and rotation, but not its scale. */
  inheritScale?: boolean;
}

export interface LayerOptions {
  /** From 0 to 1. The default is 1. */
  weight?: Numbers;
  mask?: Mask;
  /** Whether its clips add to the pose beneath. Prepare them with `Armature.makeAdditive`. */
  additive?: boolean;
  /** Whether the masked bones turn as they do in the clip, whatever their parents do. */
  modelSpace?: boolean;
}

/** With only `rotation`, the other parts stay animated. Otherwise missing parts are the rest pose's. */
export interface OverrideOptions {
  translation?: Points;
  /** Quaternions as x, y, z, w. */
  rotation?: Points;
  /** Three factors each. */
  scale?: Points;
  /** Whether to add the transform to the animation, in place of replacing it. */
  offset?: boolean;
  weight?: Numbers;
}

export interface ReachOptions extends Fade {
  /** A bone of `host`. The points are then in that bone's space, and follow it. */
  pinned?: string;
  /** The instance itself, a prop that it carries, or by default its mount. */
  host?: Instances;
  /** Quaternions that the tips turn to. By default a tip keeps its animated rotation. */
  rotation?: Points;
  weight?: Numbers;
  /** The last fraction of the limb's range, over which it lags so that it does not snap straight. */
  soft?: number;
  /** Directions for the elbow or knee, in model space. The default is the animation's. */
  pole?: Points;
}

/**
 * Gives the ground's height under each of some points, and optionally its normals. NaN means that
 * there is no ground. `instances` tells whose each point is, for floors that overlap.
 */
export type Ground = (
  points: Float64Array,
  instances: BigUint64Array,
) => Numbers | { heights: Numbers; normals: Points };

export interface RayOptions {
  maxDistance?: Numbers;
  /** That of a sphere that is swept along each ray. */
  radius?: Numbers;
  /** An instance for each ray to pass through, with its mounts and all that they carry, or 0n. */
  ignore?: Instances;
  /** Casts at the crowd as it will be this many seconds from now. */
  ahead?: number;
}

export interface Hit {
  instance: Instance;
  bone: string;
  /** It is 0 for a ray that starts inside. */
  distance: number;
}

/** Each bone of each instance in turn, in its parent's space. */
export interface LocalPose {
  translations: Float32Array;
  rotations: Float32Array;
  scales: Float32Array;
}

/** Each bone of each instance in turn, in world space. */
export interface BoneStates {
  matrices: Float32Array;
  velocities: Float32Array;
  /** Axes, whose lengths are radians per second. */
  angularVelocities: Float32Array;
}
