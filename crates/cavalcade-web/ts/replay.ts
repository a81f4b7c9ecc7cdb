import {
  float64s,
  list,
  type Numbers,
  noMore,
  number,
  type Points,
  record,
  rows,
} from "./arguments.js";
import { Crowd } from "./crowd.js";
import type * as native from "./generated/crowd.js";
import { crowdModule } from "./module.js";
import { Gait } from "./parts.js";
import { nativeOf, Resource } from "./resource.js";

/** The columns of a trajectory file, in metres and seconds. Its rows may be in any order. */
export interface Trajectories {
  ids: ArrayLike<number>;
  times: ArrayLike<number>;
  /** An x and a y on the floor plan for each row. They become the crowd's x and −z. */
  positions: Points;
  /** In radians from +x towards +y. With NaN or none, people face the way that they go. */
  headings?: Numbers;
  floorHeights?: Numbers;
}

/** Who is present at some time of a {@link Replay}. */
export interface People {
  ids: Float64Array;
  /** A person gets a new handle when they come back, or the replay starts afresh. */
  instances: BigUint64Array;
  /** In metres a second. */
  speeds: Float64Array;
}

/** Plays trajectories of any rate, with gaps, arrivals and departures, as a smoothly walking crowd. */
export class Replay extends Resource<native.Replay> {
  /** The time of the first row. */
  declare readonly start: number;
  /** The time of the last row. */
  declare readonly end: number;
  /** An origin for the crowd, near the rows. */
  declare readonly origin: Float64Array;
  /** The speed that people exceed for a tenth of the time that they move. */
  declare readonly briskSpeed: number;

  /** @param gaits Each person has one of these, and its character, by the remainder of their id. */
  constructor(trajectories: Trajectories, gaits: readonly Gait[]);
  /** @internal */
  constructor(replay: native.Replay);
  constructor(source: Trajectories | native.Replay, gaits?: readonly Gait[]) {
    super(
      "Replay",
      source instanceof crowdModule.exports.Replay ? source : open(source, gaits ?? []),
    );
    Object.assign(this, this.native.info());
  }

  /** Makes a copy, which goes on alike with a copy of the crowd. */
  clone(): Replay {
    return new Replay(this.native.copy());
  }

  /**
   * Brings the people to where they are at `time`, and advances the crowd. Always give it the same
   * crowd. A step back, or of over 2 s forwards, starts afresh from a second before.
   */
  seek(crowd: Crowd, time: number): People {
    return this.native.seek(nativeOf("crowd", crowd, Crowd, "a Crowd"), number("time", time));
  }
}

function open(trajectories: Trajectories, gaits: readonly Gait[]): native.Replay {
  const {
    ids,
    times,
    positions,
    headings = Number.NaN,
    floorHeights = 0,
    ...rest
  } = record("trajectories", trajectories);
  noMore(rest);
  return new crowdModule.exports.Replay(
    float64s("ids", ids),
    float64s("times", times),
    float64s("positions", rows("positions", positions, 2)),
    float64s("headings", headings),
    float64s("floorHeights", floorHeights),
    list("gaits", gaits).map((gait) => nativeOf("a gait", gait, Gait, "a Gait").copy()),
  );
}
