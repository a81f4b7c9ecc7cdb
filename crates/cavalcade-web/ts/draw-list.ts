import type { Instance, Instances, Points } from "./arguments.js";
import type { Character } from "./character.js";

/** Every WebGL2 device takes a texture of this width. */
export const TEXELS_PER_ROW = 2048;

export interface DrawListOptions {
  /** The default is all of them. */
  instances?: Instances;
  /**
   * The projection times the view, as 16 numbers by columns, or several of those for a split screen.
   * What it cannot see is left out, and each instance gets a LOD by its size on screen.
   */
  camera?: Points;
  /** The height of the camera's picture in pixels. The default is 1080. */
  height?: number;
  /**
   * Volumes whose instances are kept although the camera cannot see them, as for shadow maps. Each is
   * six planes `a, b, c, d`, inside which `ax + by + cz + d` is not negative.
   */
  lights?: Points;
  /** Whatever is within this distance of a view counts as in it. */
  margin?: number;
  /** Poses the crowd this many seconds ahead without changing it, to draw between two ticks. */
  ahead?: number;
  /** Instances share a palette if their poses are equal with clip times rounded to this many seconds. */
  share?: number;
  /** The first LOD at which poses are shared. With a camera, the default is 3. */
  shareFrom?: number;
  /** The first LOD with no IK. With a camera, the default is 4, or 6 for reaches and pins. */
  withoutGoalsFrom?: number;
  /** The first LOD with no bone overrides. With a camera, the default is 5. */
  withoutOverridesFrom?: number;
  /** The first LOD with no layers. With a camera, the default is 6. */
  withoutLayersFrom?: number;
  /** The first LOD with no morphs. With a camera, the default is where they move less than a pixel. */
  withoutMorphsFrom?: number;
  /** An earlier list, whose memory is reused. Its arrays must not be read afterwards. */
  out?: DrawList;
}

/** Consecutive instances of a list that have one character and LOD. With a mesh, it makes one draw. */
export interface Batch {
  readonly character: Character;
  readonly lod: number;
  readonly start: number;
  readonly end: number;
  /** `morphWeightCount` for each of its instances in turn, or none if their morphs are left out. */
  readonly morphWeights: Float32Array;
}

/**
 * All that a renderer needs to draw a crowd. One joint moves a vertex to
 * `placement * palettes[paletteStart + joint] * position`.
 */
export interface DrawList {
  /**
   * Skinning matrices, as three rows of four numbers each. Its `buffer` holds whole rows of an RGBA
   * texture that is 2,048 texels wide.
   */
  readonly palettes: Float32Array;
  /** The handles of the instances, in the order of the other arrays. */
  readonly instances: BigUint64Array;
  /** A matrix for each instance, as 16 numbers by columns. */
  readonly placements: Float32Array;
  /** Where each instance's palette starts, counted in matrices. */
  readonly paletteStarts: Uint32Array;
  /** For each instance, a bit for each camera and then each light that sees it. The last is for the rest. */
  readonly seenBy: Uint32Array;
  /** Those of all the batches. */
  readonly morphWeights: Float32Array;
  readonly batches: readonly Batch[];
}

/** The module fills a list through this. The arrays that it passes last only for the call. */
export class Writer {
  list!: DrawList & { batches: Batch[] };

  constructor(
    private readonly old: DrawList | undefined,
    private readonly characterOf: (instance: Instance) => Character,
  ) {}

  reserve(matrices: number, count: number, weights: number): void {
    const { old } = this;
    this.list = {
      palettes: reuse(Float32Array, old?.palettes, 12 * matrices, 4 * TEXELS_PER_ROW),
      instances: reuse(BigUint64Array, old?.instances, count),
      placements: reuse(Float32Array, old?.placements, 16 * count),
      paletteStarts: reuse(Uint32Array, old?.paletteStarts, count),
      seenBy: reuse(Uint32Array, old?.seenBy, count),
      morphWeights: reuse(Float32Array, old?.morphWeights, weights),
      batches: [],
    };
  }

  palettes(firstMatrix: number, rows: Float32Array): void {
    this.list.palettes.set(rows, 12 * firstMatrix);
  }

  instances(
    handles: BigUint64Array,
    placements: Float32Array,
    paletteStarts: Uint32Array,
    seenBy: Uint32Array,
    morphWeights: Float32Array,
  ): void {
    this.list.instances.set(handles);
    this.list.placements.set(placements);
    this.list.paletteStarts.set(paletteStarts);
    this.list.seenBy.set(seenBy);
    this.list.morphWeights.set(morphWeights);
  }

  /** `ranges` has five numbers for each batch. The crowd can be asked for characters only by now. */
  finish(ranges: Uint32Array): DrawList {
    const { list } = this;
    for (let at = 0; at < ranges.length; at += 5) {
      const [lod, start, end, weightsStart, weightsEnd] = ranges.subarray(at, at + 5);
      const morphWeights = list.morphWeights.subarray(weightsStart, weightsEnd);
      list.batches.push({
        character: this.characterOf(list.instances[start]),
        lod,
        start,
        end,
        morphWeights,
      });
    }
    return list;
  }
}

interface ArrayType<T> {
  new (buffer: ArrayBuffer, offset: number, length: number): T;
  BYTES_PER_ELEMENT: number;
}

/** A palette's buffer is uploaded whole, so one that is mostly empty is replaced too. */
function reuse<T extends ArrayBufferView>(
  type: ArrayType<T>,
  old: T | undefined,
  length: number,
  step = 64,
): T {
  const bytes = (elements: number) =>
    type.BYTES_PER_ELEMENT * step * Math.ceil(elements / step || 1);
  const size = old instanceof type ? old.buffer.byteLength : 0;
  const fits = size >= bytes(length) && size <= 2 * bytes(length) && size % bytes(1) === 0;
  return new type(
    old && fits ? (old.buffer as ArrayBuffer) : new ArrayBuffer(bytes(1.25 * length)),
    0,
    length,
  );
}
