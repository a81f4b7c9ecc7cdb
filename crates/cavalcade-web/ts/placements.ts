import {
  type Axis,
  axis,
  float32s,
  float64s,
  type Numbers,
  noMore,
  optional,
  type Points,
  points,
  record,
  wrongType,
} from "./arguments.js";
import type * as native from "./generated/crowd.js";
import { crowdModule } from "./module.js";

/**
 * Where instances stand: positions alone, positions with turns and sizes, or matrices.
 *
 * `up` is the world's up axis, if it is not the character's. Each instance is first turned to stand
 * along it.
 */
export type Placements =
  | Points
  | {
      positions: Points;
      /** Turns about the up axis in radians, anticlockwise from above. */
      yaw?: Numbers;
      scale?: Numbers;
      up?: Axis;
    }
  | {
      /** 16 numbers each, by columns, as `Matrix4.elements` has them. */
      matrices: Points;
      up?: Axis;
    };

export function placements(name: string, given: Placements): native.Placements {
  const { Placements } = crowdModule.exports;
  if (typeof given === "object" && given !== null && "length" in given) {
    return new Placements(points(name, given), false);
  }
  if ("matrices" in record(name, given)) {
    const { matrices, up, ...rest } = given as Extract<Placements, { matrices: Points }>;
    noMore(rest);
    return new Placements(
      float64s("matrices", matrices),
      true,
      null,
      null,
      optional(axis, "up", up),
    );
  }
  if (!("positions" in given)) {
    throw wrongType(name, "an array of positions, or have positions or matrices", given);
  }
  const { positions, yaw, scale, up, ...rest } = given as Extract<
    Placements,
    { positions: Points }
  >;
  noMore(rest);
  return new Placements(
    points("positions", positions),
    false,
    optional(float32s, "yaw", yaw),
    optional(float32s, "scale", scale),
    optional(axis, "up", up),
  );
}
