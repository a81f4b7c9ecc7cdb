// A character's meshes as three.js's attributes and materials.

import * as THREE from "three";
import type { Character, Mesh, Texture } from "../character.js";
import { Crowd } from "../crowd.js";
import { using } from "../resource.js";

export type MaterialOf = (mesh: Mesh, character: Character) => THREE.Material | undefined;

const WRAPPINGS = {
  repeat: THREE.RepeatWrapping,
  clamp: THREE.ClampToEdgeWrapping,
  mirror: THREE.MirroredRepeatWrapping,
};

/** One visible mesh, with what all its draws share. */
export class Part {
  readonly #attributes: Record<string, THREE.BufferAttribute> = {};
  readonly #indices: THREE.BufferAttribute[];
  #morphs?: Record<string, THREE.BufferAttribute[]>;

  /** @param color That of instances that have none of their own. */
  constructor(
    readonly mesh: Mesh,
    readonly material: THREE.Material,
    readonly color: readonly number[],
    isMirrored: boolean,
  ) {
    const attributes = {
      position: [mesh.positions, 3],
      normal: [mesh.normals, 3],
      uv: [mesh.texCoords, 2],
      color: [mesh.colors, 4],
      skinIndex: [new Float32Array(mesh.joints), 4],
      skinWeight: [mesh.weights, 4],
    } as const;
    for (const [name, [array, size]] of Object.entries(attributes)) {
      if (array) this.#attributes[name] = new THREE.BufferAttribute(array, size);
    }
    // Artists mirror one shoe to make the other, which turns its triangles inside out.
    const wound = mesh.lodIndices.map((it) => (isMirrored ? it.toReversed() : it));
    this.#indices = wound.map((it) => new THREE.BufferAttribute(it, 1));
  }

  geometry(lod: number, hasMorphs: boolean): THREE.BufferGeometry {
    const geometry = new THREE.BufferGeometry().setIndex(this.#indices[lod]);
    Object.assign(geometry.attributes, this.#attributes);
    if (hasMorphs) {
      this.#morphs ??= morphAttributes(this.mesh);
      geometry.morphAttributes = this.#morphs;
      geometry.morphTargetsRelative = true;
    }
    return geometry;
  }
}

/** All that is kept to draw one character. */
export class Model {
  readonly parts: Part[];
  /** It resolves when the textures have been decoded. */
  readonly ready: Promise<unknown>;
  readonly #owned: { dispose(): void }[] = [];

  constructor(character: Character, materialOf: MaterialOf | undefined) {
    const palette = restPalette(character);
    const textures = new Map<Texture, [THREE.Texture, Promise<void>]>();
    const textureOf = (source: Texture) => {
      const entry = textures.get(source) ?? decode(source);
      textures.set(source, entry);
      return entry[0];
    };
    const visible = character.meshes.filter((mesh) => mesh.isVisible);
    this.parts = visible.map((mesh) => {
      const matrix = new THREE.Matrix4().identity();
      matrix.elements.splice(0, 12, ...palette.subarray(12 * mesh.joints[0]).subarray(0, 12));
      const isMirrored = matrix.determinant() < 0;

      const given = materialOf?.(mesh, character);
      if (given) return new Part(mesh, given, [1, 1, 1], isMirrored);
      // The base colour goes to the instances, so that a colour of their own replaces it.
      const material = standardMaterial(mesh, mesh.texture && textureOf(mesh.texture));
      this.#owned.push(material);
      return new Part(mesh, material, mesh.baseColor.slice(0, 3), isMirrored);
    });
    this.#owned.push(...Array.from(textures.values(), ([texture]) => texture));
    this.ready = Promise.all(Array.from(textures.values(), ([, decoded]) => decoded));
  }

  dispose(): void {
    for (const it of this.#owned) it.dispose();
  }
}

function restPalette(character: Character): Float32Array {
  return using(new Crowd(), (crowd) => {
    crowd.spawn(character);
    return crowd.drawList().palettes;
  });
}

function standardMaterial(mesh: Mesh, map: THREE.Texture | undefined): THREE.Material {
  return new THREE.MeshStandardMaterial({
    name: mesh.name,
    map: map ?? null,
    vertexColors: mesh.colors !== undefined,
    flatShading: mesh.normals === undefined,
    opacity: mesh.baseColor[3],
    alphaTest: mesh.alphaCutoff,
    transparent: mesh.alphaMode === "blend",
    // Nothing says whether a cloak is to be seen from behind.
    side: THREE.DoubleSide,
    // Front faces would shadow themselves.
    shadowSide: THREE.BackSide,
  });
}

/** The texture is white until the browser has decoded its image, and stays so if it cannot. */
function decode(source: Texture): [THREE.Texture, Promise<void>] {
  const texture = new THREE.Texture<ImageData | ImageBitmap>(
    new ImageData(new Uint8ClampedArray(4).fill(255), 1),
  );
  [texture.wrapS, texture.wrapT] = source.wrap.map((wrap) => WRAPPINGS[wrap]);
  Object.assign(texture, { name: source.name, colorSpace: THREE.SRGBColorSpace, flipY: false });
  texture.needsUpdate = true;
  const options = { premultiplyAlpha: "none", colorSpaceConversion: "none" } as const;
  const decoded = createImageBitmap(new Blob([source.bytes]), options).then(
    (image) => {
      // A texture keeps its size on the GPU until it is disposed of.
      texture.dispose();
      texture.image = image;
      texture.needsUpdate = true;
    },
    () => console.warn("the image %s is left out, as the browser cannot decode it", source.name),
  );
  return [texture, decoded];
}

/** three.js wants an offset for every vertex. */
function morphAttributes(mesh: Mesh): Record<string, THREE.BufferAttribute[]> {
  const dense = (vertices: Uint32Array, offsets: Float32Array | undefined) => {
    const all = new Float32Array(mesh.positions.length);
    for (let at = 0; offsets && at < offsets.length; at++) {
      all[3 * vertices[Math.floor(at / 3)] + (at % 3)] = offsets[at];
    }
    return new THREE.BufferAttribute(all, 3);
  };
  const targets = mesh.morphTargets;
  const position = targets.map((it) => dense(it.vertices, it.positionOffsets));
  if (!targets.some((it) => it.normalOffsets)) return { position };
  return { position, normal: targets.map((it) => dense(it.vertices, it.normalOffsets)) };
}
