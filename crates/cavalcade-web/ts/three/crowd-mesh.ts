import * as THREE from "three";
import {
  float32s,
  handles,
  type Instance,
  type Instances,
  noMore,
  optional,
  type Points,
  record,
  text,
  wrongType,
} from "../arguments.js";
import type { Character, Mesh } from "../character.js";
import { Crowd } from "../crowd.js";
import { type Batch, type DrawList, type DrawListOptions, TEXELS_PER_ROW } from "../draw-list.js";
import { CavalcadeError, invalid } from "../error.js";
import { Colors } from "./colors.js";
import { Draw, type DrawKind } from "./draw.js";
import { shadowPlanes } from "./lights.js";
import { Model } from "./model.js";
import { addInstancedSkinning } from "./skinning.js";

/** Finding the characters that have left takes a pass over the crowd, so it is seldom done. */
const UPDATES_PER_SWEEP = 256;

export interface CrowdMeshOptions {
  /**
   * Is asked once for the material of each mesh of each character. Any of three.js's works as it is,
   * and may be shared with other objects. The default has the mesh's base colour and texture.
   */
  material?: (mesh: Mesh, character: Character) => THREE.Material | undefined;
}

/** What a `Raycaster` finds on a crowd. */
export interface CrowdIntersection extends THREE.Intersection<CrowdMesh> {
  instance: Instance;
  bone: string;
}

/**
 * Draws a crowd in a three.js scene, with an instanced draw for each mesh of each character and LOD.
 *
 * Whenever the scene is rendered, it poses what that camera and the scene's shadow maps can see.
 * Advancing the crowd is up to you. It is a `LOD`, which is how the renderer gives it the camera.
 */
export class CrowdMesh extends THREE.LOD {
  override castShadow = true;
  override receiveShadow = true;
  /** Settings for posing, such as `ahead` to draw between the ticks of a fixed step. */
  readonly view: Omit<DrawListOptions, "camera" | "height" | "lights" | "out"> = {};

  readonly #renderer: THREE.WebGLRenderer;
  readonly #material: CrowdMeshOptions["material"];
  readonly #skeleton = new THREE.Skeleton();
  readonly #colors = new Colors();
  /** By each character's fingerprint. */
  readonly #models = new Map<bigint, { model: Model; draws: Map<number, Draw> }>();
  #list?: DrawList;
  #chosen = new Uint32Array();
  #updates = 0;

  /** @param renderer It tells the size of the picture, from which LODs are chosen. */
  constructor(
    readonly crowd: Crowd,
    renderer: THREE.WebGLRenderer,
    options: CrowdMeshOptions = {},
  ) {
    super();
    const { material, ...rest } = record("options", options);
    noMore(rest);
    if (!(crowd instanceof Crowd)) throw wrongType("crowd", "a Crowd", crowd);
    if (!renderer?.capabilities) throw wrongType("renderer", "a WebGLRenderer", renderer);
    this.#renderer = renderer;
    this.#material = material;
    addInstancedSkinning();
  }

  /** What the last update posed. Its arrays last until the next. */
  get drawList(): DrawList | undefined {
    return this.#list;
  }

  /** Prepares the crowd's characters, and resolves when their textures can be drawn. */
  async prepare(): Promise<void> {
    await Promise.all(this.crowd.characters.map((it) => this.#entry(it).model.ready));
  }

  /**
   * Colours instances. In a default material this replaces the base colour, and in your own it
   * multiplies the colour. Textures and vertex colours still show.
   *
   * @param color One colour, linear RGB numbers for each instance, or null for the meshes' own.
   * @param options `mesh` names the one mesh to colour, such as "Shirt". By default all are.
   */
  setColor(
    instances: Instances,
    color: THREE.ColorRepresentation | Points | null,
    options: { mesh?: string } = {},
  ): void {
    const { mesh, ...rest } = record("options", options);
    noMore(rest);
    const all = handles("instances", instances);
    const isOne =
      typeof color === "string" || typeof color === "number" || color instanceof THREE.Color;
    const rgb =
      color === null ? null : float32s("color", isOne ? new THREE.Color(color).toArray() : color);
    if (rgb && rgb.length !== 3 && rgb.length !== 3 * all.length) {
      throw invalid(
        `the length of color is ${rgb.length}; it must be ${3 * all.length}, or 3 for all`,
      );
    }
    if (rgb && !rgb.every(Number.isFinite)) throw invalid("color has a number that is not finite");
    for (const { name, meshes } of this.crowd.charactersOf(all)) {
      if (optional(text, "mesh", mesh) !== undefined && !meshes.some((it) => it.name === mesh)) {
        const names = JSON.stringify(meshes.map((it) => it.name));
        throw new CavalcadeError(
          "UnknownName",
          `mesh is ${JSON.stringify(mesh)}, but ${name} has only ${names}`,
        );
      }
    }
    this.#colors.set(all, rgb, mesh);
  }

  /** Poses the crowd for a camera. The renderer calls this, unless `autoUpdate` is false. */
  override update(camera: THREE.Camera): void {
    const { capabilities, shadowMap } = this.#renderer;
    for (const draw of this.children) if (draw instanceof Draw) draw.visible = false;
    // A parent or a camera with no size has no inverse, and shows nothing.
    const eyes = (camera as THREE.ArrayCamera).cameras ?? [camera];
    const cameras = eyes.map((it) =>
      it.projectionMatrix.clone().multiply(it.matrixWorldInverse).multiply(this.matrixWorld),
    );
    const height = Math.round(this.#renderer.getCurrentViewport(new THREE.Vector4()).height);
    if (height < 1 || !cameras.every((it) => Math.abs(it.determinant()) > 0)) return;

    const lights = this.castShadow && shadowMap.enabled ? shadowPlanes(this, camera) : [];
    const camerasAndLights = { camera: cameras.map((it) => it.elements), height, lights };
    const list = this.crowd.drawList({ ...this.view, ...camerasAndLights, out: this.#list });
    this.#list = list;
    this.#usePalettes(list.palettes, capabilities.maxTextureSize);

    const ofCameras = 2 ** Math.min(cameras.length, 31) - 1;
    for (const batch of list.batches) {
      this.#draw(list, batch, ofCameras, false);
      if (lights.length > 0) this.#draw(list, batch, ~ofCameras, true);
    }
    if (++this.#updates % UPDATES_PER_SWEEP === 0) this.#release(this.crowd.characters);
  }

  /** Adds a {@link CrowdIntersection} for the first capsule that the ray hits. */
  override raycast(raycaster: THREE.Raycaster, intersects: THREE.Intersection[]): void {
    if (this.matrixWorld.determinant() === 0) return;
    const ray = raycaster.ray
      .clone()
      .recast(raycaster.near)
      .applyMatrix4(this.matrixWorld.clone().invert());
    const [hit] = this.crowd.raycast(ray.origin.toArray(), ray.direction.toArray(), {
      ahead: this.view.ahead,
    });
    if (!hit) return;
    const point = ray.at(hit.distance, new THREE.Vector3()).applyMatrix4(this.matrixWorld);
    const found: CrowdIntersection = {
      ...hit,
      distance: point.distanceTo(raycaster.ray.origin),
      point,
      object: this,
    };
    if (found.distance <= raycaster.far) intersects.push(found);
  }

  /** Releases all that it made on the GPU. The crowd, and materials that you gave it, stay yours. */
  dispose(): void {
    this.#release([]);
    this.#skeleton.dispose();
    this.#list = undefined;
  }

  #usePalettes(palettes: Float32Array, maxRows: number): void {
    const old = this.#skeleton.boneTexture;
    if (old?.image.data?.buffer === palettes.buffer) return;
    const texels = new Float32Array(palettes.buffer);
    const rows = texels.length / (4 * TEXELS_PER_ROW);
    if (rows > maxRows) {
      const cause = `${palettes.length / 12} bones are in view, which is more than this GPU's textures hold`;
      throw new CavalcadeError("LimitExceeded", `${cause}; a lower view.shareFrom makes fewer`);
    }
    old?.dispose();
    this.#skeleton.boneTexture = new THREE.DataTexture(
      texels,
      TEXELS_PER_ROW,
      rows,
      THREE.RGBAFormat,
      THREE.FloatType,
    );
  }

  /** Draws those of a batch whose `seenBy` has any of the `viewers`. */
  #draw(list: DrawList, batch: Batch, viewers: number, isShadow: boolean): void {
    if (this.#chosen.length < list.seenBy.length)
      this.#chosen = new Uint32Array(2 * list.seenBy.length);
    let count = 0;
    for (let entry = batch.start; entry < batch.end; entry++) {
      if (list.seenBy[entry] & viewers) this.#chosen[count++] = entry;
    }
    if (count === 0) return;

    // Each instance's weights are a row of a texture.
    const hasMorphs =
      batch.morphWeights.length > 0 && count <= this.#renderer.capabilities.maxTextureSize;
    const draw = this.#drawOf(batch.character, { lod: batch.lod, hasMorphs, isShadow });
    draw.fill(list, batch, this.#chosen.subarray(0, count), this.#colors);
    draw.visible = true;
    for (const mesh of draw.children) {
      mesh.layers.mask = this.layers.mask;
      mesh.renderOrder = this.renderOrder;
      mesh.receiveShadow = this.receiveShadow && !isShadow;
    }
  }

  #drawOf(character: Character, kind: DrawKind): Draw {
    const { model, draws } = this.#entry(character);
    const key = 4 * kind.lod + 2 * Number(kind.hasMorphs) + Number(kind.isShadow);
    let draw = draws.get(key);
    if (!draw) {
      draw = new Draw(model, this.#skeleton, kind);
      draws.set(key, draw);
      this.add(draw);
      draw.updateMatrixWorld(true);
    }
    return draw;
  }

  #entry(character: Character): { model: Model; draws: Map<number, Draw> } {
    const entry = this.#models.get(character.fingerprint) ?? {
      model: new Model(character, this.#material),
      draws: new Map(),
    };
    this.#models.set(character.fingerprint, entry);
    return entry;
  }

  #release(kept: readonly Character[]): void {
    const fingerprints = new Set(kept.map((it) => it.fingerprint));
    for (const [fingerprint, { model, draws }] of this.#models) {
      if (fingerprints.has(fingerprint)) continue;
      for (const draw of draws.values()) draw.release();
      model.dispose();
      this.#models.delete(fingerprint);
    }
  }
}
