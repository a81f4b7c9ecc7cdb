import { type Axis, type Bytes, bytes, text } from "./arguments.js";
import type * as native from "./generated/crowd.js";
import { crowdModule } from "./module.js";
import { nativeOf, Resource } from "./resource.js";

/** The triangles of one material. A vertex moves by the weighted sum of four palette matrices. */
export interface Mesh {
  /** The name of its node in the file. A node has one mesh for each of its materials. */
  readonly name: string;
  readonly isVisible: boolean;
  readonly positions: Float32Array;
  /** With none, the mesh is flat shaded. */
  readonly normals?: Float32Array;
  /** Two for each vertex, from the texture's top left. */
  readonly texCoords?: Float32Array;
  /** Linear RGBA. */
  readonly colors?: Float32Array;
  /** The triangles at each LOD, which all use the same vertices. */
  readonly lodIndices: readonly Uint32Array[];
  /** Four indices into the palette for each vertex. */
  readonly joints: Uint32Array;
  readonly weights: Float32Array;
  readonly morphTargets: readonly MorphTarget[];
  /** A linear RGBA factor for the texture and the vertex colours. */
  readonly baseColor: readonly [number, number, number, number];
  readonly texture?: Texture;
  readonly alphaMode: "opaque" | "mask" | "blend";
  /** The alpha below which a "mask" mesh is cut out. */
  readonly alphaCutoff: number;
}

/** Before skinning, it adds `(weight - defaultWeight) * offset` to each of its `vertices`. */
export interface MorphTarget {
  readonly name: string;
  /** Which of an instance's morph weights in a `DrawList` is this target's. */
  readonly weightIndex: number;
  readonly defaultWeight: number;
  readonly vertices: Uint32Array;
  readonly positionOffsets: Float32Array;
  readonly normalOffsets?: Float32Array;
}

/** An image of base colours. */
export interface Texture {
  readonly name: string;
  /** The encoded file, usually a PNG or a JPEG. */
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** Across, and then down. */
  readonly wrap: readonly ("repeat" | "clamp" | "mirror")[];
}

/** A hit shape, in the space of its bone. */
export interface Capsule {
  bone: string;
  start: [number, number, number];
  end: [number, number, number];
  radius: number;
}

/** A baked, immutable armature, which any number of crowds and instances can share. */
export class Character extends Resource<native.Character> {
  declare readonly name: string;
  /** A hash of all its contents, by which a saved crowd identifies it. */
  declare readonly fingerprint: bigint;
  declare readonly upAxis: Axis;
  /** The names of its bones, in the order that `Crowd.bones` uses. */
  declare readonly bones: readonly string[];
  /** The index of each bone's parent, or -1 for a root. */
  declare readonly parents: readonly number[];
  declare readonly clips: readonly string[];
  /** The names of the morphs, and then of any other float channels. */
  declare readonly floatChannels: readonly string[];
  /** The number of matrices in one instance's skinning palette. */
  declare readonly paletteLength: number;
  /** The number of morph weights that one instance has in a `DrawList`. */
  declare readonly morphWeightCount: number;
  #meshes?: readonly Mesh[];

  /** Use `Armature.bake` or `fromBytes`. */
  constructor(character: native.Character) {
    super("Character", character);
    Object.assign(this, character.info());
  }

  /** Loads what `toBytes` or the `cavalcade bake` command wrote, in any language. */
  static fromBytes(data: Bytes): Character {
    return new Character(crowdModule.exports.Character.from_bytes(bytes("data", data)));
  }

  /** Serialises the character, in a format that every later release reads. */
  toBytes(): Uint8Array<ArrayBuffer> {
    return this.native.to_bytes() as Uint8Array<ArrayBuffer>;
  }

  /** All its meshes, including hidden ones. */
  get meshes(): readonly Mesh[] {
    this.#meshes ??= this.native.meshes();
    return this.#meshes;
  }

  /** The shapes that rays hit. They are fitted to the meshes, or else to the bones. */
  get capsules(): Capsule[] {
    return this.native.capsules();
  }

  /** In seconds. */
  clipDuration(clip: string): number {
    return this.native.clip_duration(text("clip", clip));
  }

  clipMarkers(clip: string): { name: string; time: number }[] {
    return this.native.clip_markers(text("clip", clip));
  }

  /** @internal */
  static unwrap(character: Character): native.Character {
    return nativeOf("character", character, Character, "a Character, from Armature.bake");
  }
}
