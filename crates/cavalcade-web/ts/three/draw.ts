// The instanced meshes that draw one batch, into the picture or into shadow maps.

import * as THREE from "three";
import type { Batch, DrawList } from "../draw-list.js";
import { type Colors, halves } from "./colors.js";
import type { Model, Part } from "./model.js";
import { PALETTE_START } from "./skinning.js";

function dynamic(array: THREE.TypedArray, size: number): THREE.InstancedBufferAttribute {
  return new THREE.InstancedBufferAttribute(array, size).setUsage(THREE.DynamicDrawUsage);
}

function upload(attribute: THREE.BufferAttribute, count: number): void {
  attribute.clearUpdateRanges();
  attribute.addUpdateRange(0, count * attribute.itemSize);
  attribute.needsUpdate = true;
}

/** One part of a batch. The renderer binds the palettes as it would a skinned mesh's bones. */
class PartMesh extends THREE.InstancedMesh {
  readonly isSkinnedMesh = true;
  declare instanceColor: THREE.InstancedBufferAttribute;
  override frustumCulled = false;
  override matrixAutoUpdate = false;
  // The renderer would otherwise work one out, only to sort by it.
  override boundingSphere = new THREE.Sphere(new THREE.Vector3(), Infinity);

  constructor(
    readonly part: Part,
    geometry: THREE.BufferGeometry,
    readonly skeleton: THREE.Skeleton,
  ) {
    super(geometry, part.material, 0);
    this.name = part.mesh.name;
  }

  /** The crowd answers for all its parts. */
  override raycast(): void {}

  /** Releases what it has on the GPU, but for the vertices, which other draws use too. */
  releaseOwn(): void {
    const { attributes, index } = this.geometry;
    const { [PALETTE_START]: own, ...shared } = attributes;
    Object.assign(this.geometry, {
      attributes: own ? { [PALETTE_START]: own } : {},
      index: null,
    }).dispose();
    Object.assign(this.geometry, { attributes: shared, index });
    this.dispose();
  }

  /** Each row starts with the weight of the mesh itself. */
  writeMorphs(batch: Batch, chosen: Uint32Array): void {
    const targets = this.part.mesh.morphTargets;
    const width = 1 + targets.length;
    if (!this.morphTexture || this.morphTexture.image.height < chosen.length) {
      const height = THREE.MathUtils.ceilPowerOfTwo(chosen.length);
      const weights = new Float32Array(width * height);
      this.morphTexture?.dispose();
      this.morphTexture = new THREE.DataTexture(
        weights,
        width,
        height,
        THREE.RedFormat,
        THREE.FloatType,
      );
    }
    const out = this.morphTexture.image.data as Float32Array;
    for (let to = 0; to < chosen.length; to++) {
      const first = (chosen[to] - batch.start) * batch.character.morphWeightCount;
      out[width * to] = 1;
      targets.forEach(({ weightIndex, defaultWeight }, target) => {
        // A target that follows no channel has no weight, and keeps its default.
        const isDriven = weightIndex < batch.character.morphWeightCount;
        out[width * to + 1 + target] = isDriven
          ? batch.morphWeights[first + weightIndex] - defaultWeight
          : 0;
      });
    }
    this.morphTexture.needsUpdate = true;
  }
}

export interface DrawKind {
  lod: number;
  hasMorphs: boolean;
  isShadow: boolean;
}

export class Draw extends THREE.Object3D {
  declare children: PartMesh[];
  override matrixAutoUpdate = false;
  #placements = dynamic(new Float32Array(), 16);
  #paletteStarts = dynamic(new Uint32Array(), 1);
  #count = 0;

  constructor(
    model: Model,
    skeleton: THREE.Skeleton,
    readonly kind: DrawKind,
  ) {
    super();
    for (const part of model.parts.filter((it) => it.mesh.lodIndices[kind.lod].length > 0)) {
      const hasMorphs = kind.hasMorphs && part.mesh.morphTargets.length > 0;
      const mesh = new PartMesh(part, part.geometry(kind.lod, hasMorphs), skeleton);
      mesh.castShadow = kind.isShadow;
      if (kind.isShadow) {
        // three.js has no mesh that only casts shadows, so this one is empty at all other times.
        mesh.onBeforeShadow = () => {
          mesh.count = this.#count;
        };
        mesh.onAfterShadow = () => {
          mesh.count = 0;
        };
      }
      this.add(mesh);
    }
  }

  /** `chosen` has the entries of `list` to draw, of which there is at least one. */
  fill(list: DrawList, batch: Batch, chosen: Uint32Array, colors: Colors): void {
    const count = chosen.length;
    if (this.#paletteStarts.count < count) this.#grow(THREE.MathUtils.ceilPowerOfTwo(count));
    const [placements, starts] = [this.#placements.array, this.#paletteStarts.array];
    const source = list.placements;
    for (let to = 0; to < count; to++) {
      const from = chosen[to];
      starts[to] = list.paletteStarts[from];
      for (let at = 0; at < 16; at++) placements[16 * to + at] = source[16 * from + at];
    }
    upload(this.#placements, count);
    upload(this.#paletteStarts, count);
    this.#count = count;

    for (const mesh of this.children) {
      if (mesh.geometry.morphTargetsRelative) mesh.writeMorphs(batch, chosen);
      if (this.kind.isShadow) continue;
      const out = mesh.instanceColor.array as Float32Array;
      colors.write(mesh.name, mesh.part.color, halves(list.instances), chosen, out);
      upload(mesh.instanceColor, count);
      mesh.count = count;
    }
  }

  #grow(capacity: number): void {
    this.#placements = dynamic(new Float32Array(16 * capacity), 16);
    this.#paletteStarts = dynamic(new Uint32Array(capacity), 1);
    for (const mesh of this.children) {
      mesh.releaseOwn();
      mesh.instanceMatrix = this.#placements;
      mesh.instanceColor = dynamic(new Float32Array(3 * capacity), 3);
      mesh.geometry.setAttribute(PALETTE_START, this.#paletteStarts);
    }
  }

  /** The vertices stay on the GPU if `isShared`. */
  release(isShared: boolean): void {
    for (const mesh of this.children) {
      if (!isShared) mesh.geometry.dispose();
      mesh.releaseOwn();
    }
    this.removeFromParent();
  }
}
