import type { Instance } from "./arguments.js";

const KINDS = ["marker", "looped", "finished", "entered", "left"] as const;

/** An animation event. Both clips of a cross-fade fire them. */
export interface CrowdEvent {
  instance: Instance;
  layer: number;
  clip: string;
  /** "entered" and "left" are for a machine's states. */
  kind: (typeof KINDS)[number];
  marker: string | undefined;
  /** The index of the state that was entered or left. */
  state: number | undefined;
  /** In seconds from the start of the step. */
  time: number;
  /** The clip's weight in its layer. */
  weight: number;
  /** `weight`, reduced by the layer's own weight and mask, and by the layers above it. */
  visibleWeight: number;
}

/** The module calls this. */
export function addEvent(
  events: CrowdEvent[],
  instance: Instance,
  layer: number,
  clip: string,
  kind: number,
  marker: string | undefined,
  state: number | undefined,
  time: number,
  weight: number,
  visibleWeight: number,
): void {
  events.push({
    instance,
    layer,
    clip,
    kind: KINDS[kind],
    marker,
    state,
    time,
    weight,
    visibleWeight,
  });
}
