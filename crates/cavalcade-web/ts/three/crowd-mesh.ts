import * as THREE from "three";
import {
  handles,
  type Instance,
  type Instances,
  noMore,
  optional,
  type Points,
  record,
  text,
  vectors,
  wrongType,
} from "../arguments.js";
import type { Character, Mesh } from "../character.js";
import { Crowd } from "../crowd.js";
import type { DrawList, DrawListOptions } from "../draw-list.js";
import { CavalcadeError, invalid } from "../error.js";
import { Colors } from "./colors.js";
import { Drawing } from "./drawing.js";
import { shadowPlanes } from "./lights.js";
import { Model } from "./model.js";
import { addInstancedSkinning } from "./skinning.js";

/** Finding the characters that have left takes a pass over the crowd, so it is seldom done. */
const UPDATES_PER_SWEEP = 256;
/** A ray passes through at most this many figures that `view.instances` leaves out. */
const MAX_HIDDEN_HITS = 64;

export interface CrowdMeshOptions {
  /**
   * Is asked once for the material of each mesh of each character. Any built-in material works as it
   * is, and may be shared with other objects. The default has the mesh's base colour and texture.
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
  readonly #colors = new Colors();
  /** By each character's fingerprint. */
  readonly #models = new Map<bigint, Model>();
  readonly #drawings = new Map<THREE.Camera, Drawing>();
  #latest?: Drawing;
  #updates = 0;

  /** @param renderer The one that draws it. Its picture's size chooses the LODs. */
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
    if (material !== undefined && typeof material !== "function") {
      throw wrongType("material", "a function that returns a material", material);
    }
    this.#renderer = renderer;
    this.#material = material;
    addInstancedSkinning();
  }

  /** What the last update posed. Its arrays last until the next. */
  get drawList(): DrawList | undefined {
    return this.#latest?.list;
  }

  /** Prepares the crowd's characters, and resolves when their textures can be drawn. */
  async prepare(): Promise<void> {
    await Promise.all(this.crowd.characters.map((it) => this.#modelOf(it).ready));
  }

  /**
   * Colours instances. In a default material this replaces the base colour, and in your own it
   * multiplies the colour. Textures and vertex colours still show.
   *
   * @param color One colour, a `Color` or linear RGB numbers for each instance, or null for the meshes' own.
   * @param options `mesh` names the one mesh to colour, such as "Shirt". By default all are.
   */
  setColor(
    instances: Instances,
    color: THREE.ColorRepresentation | Points | readonly THREE.Color[] | null,
    options: { mesh?: string } = {},
  ): void {
    const { mesh, ...rest } = record("options", options);
    noMore(rest);
    const all = handles("instances", instances);
    const rgb = color === null ? null : linearRgb(color);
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
    if (++this.#updates % UPDATES_PER_SWEEP === 0) this.#sweep(this.crowd.characters);
    for (const other of this.#drawings.values()) other.visible = false;
    const eyes = (camera as THREE.ArrayCamera).cameras ?? [camera];
    const cameras = eyes.map((it) =>
      it.projectionMatrix.clone().multiply(it.matrixWorldInverse).multiply(this.matrixWorld),
    );
    const height = Math.round(this.#renderer.getCurrentViewport(new THREE.Vector4()).height);
    // A parent or a camera with no size has no inverse, and shows nothing.
    if (height < 1 || !cameras.every((it) => Math.abs(it.determinant()) > 0)) return;

    const drawing = this.#drawingOf(camera);
    const lights =
      this.castShadow && this.#renderer.shadowMap.enabled ? shadowPlanes(this, camera) : [];
    const seen = { camera: cameras.map((it) => it.elements), height, lights, out: drawing.list };
    drawing.fill(this.crowd.drawList({ ...this.view, ...seen }), cameras.length);
    drawing.visible = true;
    this.#latest = drawing;
  }

  /** The first figure whose capsules a ray hits. `Raycaster.intersectObject` finds the same. */
  pick(raycaster: THREE.Raycaster): CrowdIntersection | undefined {
    if (this.matrixWorld.determinant() === 0) return undefined;
    const ray = raycaster.ray
      .clone()
      .recast(raycaster.near)
      .applyMatrix4(this.matrixWorld.clone().invert());
    const origin = new THREE.Vector3().fromArray(this.crowd.origin);
    const shown = optional(handles, "view.instances", this.view.instances);
    for (let ignore = 0n, casts = 0; casts < MAX_HIDDEN_HITS; casts++) {
      const options = { ahead: this.view.ahead, ignore };
      const [hit] = this.crowd.raycast(
        origin.clone().add(ray.origin).toArray(),
        ray.direction.toArray(),
        options,
      );
      if (!hit) break;
      if (!shown || shown.includes(hit.instance)) {
        const point = ray.at(hit.distance, new THREE.Vector3()).applyMatrix4(this.matrixWorld);
        const distance = point.distanceTo(raycaster.ray.origin);
        return distance <= raycaster.far ? { ...hit, distance, point, object: this } : undefined;
      }
      ray.recast(hit.distance);
      ignore = hit.instance;
    }
    return undefined;
  }

  override raycast(raycaster: THREE.Raycaster, intersects: THREE.Intersection[]): void {
    const hit = this.pick(raycaster);
    if (hit) intersects.push(hit);
  }

  /** Makes another that draws the same crowd, with no colours yet. */
  override clone(): this {
    const copy = new CrowdMesh(this.crowd, this.#renderer, { material: this.#material });
    Object.assign(copy.view, this.view);
    return THREE.Object3D.prototype.copy.call(copy, this, false) as this;
  }

  /** It is saved as an empty object. `Crowd.toBytes` saves the crowd. */
  override toJSON(meta?: THREE.JSONMeta): THREE.LODJSON {
    return new THREE.LOD().copy(this).toJSON(meta);
  }

  /** Releases all that it made on the GPU. The crowd, and materials that you gave it, stay yours. */
  dispose(): void {
    for (const drawing of this.#drawings.values()) drawing.isUsed = false;
    this.#sweep([]);
    this.#latest = undefined;
  }

  #drawingOf(camera: THREE.Camera): Drawing {
    let drawing = this.#drawings.get(camera);
    if (!drawing) {
      const { maxTextureSize } = this.#renderer.capabilities;
      const modelOf = (character: Character) => this.#modelOf(character);
      drawing = new Drawing({ owner: this, colors: this.#colors, maxTextureSize, modelOf });
      this.#drawings.set(camera, drawing);
      this.add(drawing);
    }
    return drawing;
  }

  #modelOf(character: Character): Model {
    const model = this.#models.get(character.fingerprint) ?? new Model(character, this.#material);
    this.#models.set(character.fingerprint, model);
    return model;
  }

  /** Releases all other characters than `kept`, and the drawings of cameras that are no longer used. */
  #sweep(kept: readonly Character[]): void {
    const fingerprints = new Set(kept.map((it) => it.fingerprint));
    for (const [fingerprint, model] of this.#models) {
      if (fingerprints.has(fingerprint)) continue;
      for (const drawing of this.#drawings.values()) drawing.release(model, false);
      model.dispose();
      this.#models.delete(fingerprint);
    }
    for (const [camera, drawing] of this.#drawings) {
      if (!drawing.isUsed && this.#drawings.delete(camera)) drawing.dispose();
      drawing.isUsed = false;
    }
  }
}

function linearRgb(
  color: THREE.ColorRepresentation | Points | readonly THREE.Color[],
): Float32Array {
  if (typeof color !== "object" || color instanceof THREE.Color) {
    return Float32Array.from(new THREE.Color(color).toArray());
  }
  const areColors = Array.isArray(color) && color[0] instanceof THREE.Color;
  return vectors("color", areColors ? color.map((it) => it.toArray()) : (color as Points));
}
