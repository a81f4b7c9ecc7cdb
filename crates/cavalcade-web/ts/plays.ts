import { flag, float64s, type Numbers, noMore, number, optional, wrongType } from "./arguments.js";
import type * as native from "./generated/crowd.js";
import { crowdModule } from "./module.js";
import { Gait } from "./parts.js";

/** How a clip or a gait is played. */
export interface PlaySettings<N = Numbers> {
  /** By default a clip plays once, and holds its last pose. A gait always loops. */
  loop?: boolean | "pingPong";
  /** A gait's speed over the ground, in the character's units per second. The default is 0. */
  pace?: N;
  /** The playback rate. A negative one plays backwards. */
  speed?: N;
  /** How far in to start: seconds for a clip, and cycles for a gait. */
  start?: N;
  /** Whether to start at the phase of what is playing, so that a walker stays in step. */
  inPhase?: boolean;
  /** Whether to start at a phase from each instance's seed, so that a crowd does not move as one. */
  randomPhase?: boolean;
  /** The seconds over which a clip that plays once, above the base layer, fades out at its end. */
  fadeOut?: number;
}

export function plays(sources: Iterable<string | Gait>, settings: PlaySettings): native.Plays {
  const {
    loop = false,
    pace,
    speed = 1,
    start,
    inPhase = false,
    randomPhase = false,
    fadeOut,
    ...rest
  } = settings;
  noMore(rest);
  if (typeof loop !== "boolean" && loop !== "pingPong") {
    throw wrongType("loop", 'true, false or "pingPong"', loop);
  }
  const made = new crowdModule.exports.Plays(
    loop === true ? "loop" : loop || "once",
    flag("inPhase", inPhase),
    flag("randomPhase", randomPhase),
    optional(number, "fadeOut", fadeOut),
    optional(float64s, "pace", pace),
    float64s("speed", speed),
    optional(float64s, "start", start),
  );
  for (const source of sources) {
    if (source instanceof Gait) made.add_gait(source.native);
    else if (typeof source === "string") made.add_clip(source);
    else throw wrongType("clip", "a clip's name or a Gait", source);
  }
  return made;
}
