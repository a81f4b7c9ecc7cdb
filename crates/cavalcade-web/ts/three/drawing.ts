// The crowd as one camera sees it. A mirror renders the scene again in the middle of the main picture,
// so cameras cannot share their palettes or their draws.

import * as THREE from "three";
import type { Character } from "../character.js";
import { type Batch, type DrawList, TEXELS_PER_ROW } from "../draw-list.js";
import { CavalcadeError } from "../error.js";
import type { Colors } from "./colors.js";
import { Draw, type DrawKind } from "./draw.js";
import type { Model } from "./model.js";

/** What all of a crowd's drawings share. */
export interface Resources {
  /** Its layers, render order and shadows apply to the draws. */
  owner: THREE.Object3D;
  colors: Colors;
  maxTextureSize: number;
  modelOf(character: Character): Model;
}

export class Drawing extends THREE.Object3D {
  declare children: Draw[];
  override matrixAutoUpdate = false;
  list?: DrawList;
  /** Whether it has been filled since this was last cleared. */
  isUsed = true;
  readonly #resources: Resources;
  readonly #skeleton = new THREE.Skeleton();
  readonly #draws = new Map<Model, Draw[]>();
  #chosen = new Uint32Array();

  constructor(resources: Resources) {
    super();
    this.#resources = resources;
  }

  /** The lowest bits of the list's `seenBy` are for so many `cameras`, and the rest for lights. */
  fill(list: DrawList, cameras: number): void {
    this.list = list;
    this.isUsed = true;
    this.#usePalettes(list.palettes);
    for (const draw of this.children) draw.visible = false;
    const ofCameras = 2 ** Math.min(cameras, 31) - 1;
    for (const batch of list.batches) {
      this.#draw(list, batch, ofCameras, false);
      this.#draw(list, batch, ~ofCameras, true);
    }
  }

  /** Releases the draws of a model. Its vertices stay on the GPU if `isShared`. */
  release(model: Model, isShared: boolean): void {
    for (const draw of this.#draws.get(model) ?? []) draw?.release(isShared);
    this.#draws.delete(model);
  }

  dispose(): void {
    for (const model of this.#draws.keys()) this.release(model, true);
    this.#skeleton.dispose();
    this.removeFromParent();
  }

  #usePalettes(palettes: Float32Array): void {
    const skeleton = this.#skeleton;
    if (skeleton.boneTexture?.image.data?.buffer !== palettes.buffer) {
      const texels = new Float32Array(palettes.buffer);
      const rows = texels.length / (4 * TEXELS_PER_ROW);
      if (rows > this.#resources.maxTextureSize) {
        const cause = `${palettes.length / 12} bones are in view, which is more than this GPU's textures hold`;
        throw new CavalcadeError("LimitExceeded", `${cause}; a lower view.shareFrom makes fewer`);
      }
      skeleton.dispose();
      skeleton.boneTexture = new THREE.DataTexture(
        texels,
        TEXELS_PER_ROW,
        rows,
        THREE.RGBAFormat,
        THREE.FloatType,
      );
    }
    (skeleton.boneTexture as THREE.Texture).needsUpdate = true;
  }

  /** Draws the instances of a batch whose `seenBy` has any of the `viewers`. */
  #draw(list: DrawList, batch: Batch, viewers: number, isShadow: boolean): void {
    if (this.#chosen.length < list.seenBy.length)
      this.#chosen = new Uint32Array(2 * list.seenBy.length);
    let count = 0;
    for (let entry = batch.start; entry < batch.end; entry++) {
      if (list.seenBy[entry] & viewers) this.#chosen[count++] = entry;
    }
    if (count === 0) return;

    const { owner, colors, maxTextureSize, modelOf } = this.#resources;
    // Each instance's weights are a row of a texture.
    const hasMorphs = batch.morphWeights.length > 0 && count <= maxTextureSize;
    const draw = this.#drawOf(modelOf(batch.character), { lod: batch.lod, hasMorphs, isShadow });
    draw.fill(list, batch, this.#chosen.subarray(0, count), colors);
    draw.visible = true;
    for (const mesh of draw.children) {
      // The renderer stops updating an owner that leaves the camera's layers, so these are not a copy.
      mesh.layers = owner.layers;
      mesh.renderOrder = owner.renderOrder;
      mesh.receiveShadow = owner.receiveShadow && !isShadow;
    }
  }

  #drawOf(model: Model, kind: DrawKind): Draw {
    const draws = this.#draws.get(model) ?? [];
    this.#draws.set(model, draws);
    const key = 4 * kind.lod + 2 * Number(kind.hasMorphs) + Number(kind.isShadow);
    if (!draws[key]) {
      draws[key] = new Draw(model, this.#skeleton, kind);
      this.add(draws[key]);
      // The renderer has done this for the rest of the scene already.
      this.updateMatrixWorld(true);
    }
    return draws[key];
  }
}
