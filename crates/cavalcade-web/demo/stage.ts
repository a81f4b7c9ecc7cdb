// The sky, the sun, the ground and the camera.

import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import type { Act } from "./act.js";

const SKY = 0xbfd6ea;
const GROUND_SIZE = 4000;
const TILE = 4;

export class Stage {
  readonly renderer: THREE.WebGLRenderer;
  readonly scene = new THREE.Scene();
  readonly camera = new THREE.PerspectiveCamera(45, 1, 0.3, 3000);
  readonly #controls: OrbitControls;
  readonly #sun = new THREE.DirectionalLight(0xfff4e0, 2.4);
  readonly #tiles = tiles();
  readonly #ground = new THREE.MeshLambertMaterial({ map: this.#tiles });

  constructor(canvas: HTMLCanvasElement) {
    this.renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
    this.renderer.shadowMap.enabled = true;
    this.#controls = new OrbitControls(this.camera, canvas);
    Object.assign(this.#controls, {
      maxPolarAngle: Math.PI / 2,
      minDistance: 1.5,
      maxDistance: 900,
    });

    const ground = new THREE.Mesh(
      new THREE.PlaneGeometry(GROUND_SIZE, GROUND_SIZE, 40, 40),
      this.#ground,
    );
    ground.rotateX(-Math.PI / 2).receiveShadow = true;
    this.#sun.castShadow = true;
    this.#sun.shadow.mapSize.setScalar(2048);
    this.#sun.shadow.normalBias = 0.03;
    Object.assign(this.#sun.shadow.camera, { left: -30, right: 30, top: 30, bottom: -30 });
    this.scene.background = new THREE.Color(SKY);
    this.scene.fog = new THREE.Fog(SKY, 150, 1500);
    this.scene.add(
      ground,
      this.#sun,
      this.#sun.target,
      new THREE.HemisphereLight(SKY, 0x8a8070, 1.5),
    );

    new ResizeObserver(() => {
      this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
      this.renderer.setSize(canvas.clientWidth, canvas.clientHeight, false);
      this.camera.aspect = canvas.clientWidth / canvas.clientHeight;
      this.camera.updateProjectionMatrix();
    }).observe(canvas);
  }

  set(act: Act): void {
    this.camera.position.set(...act.eye);
    this.#controls.target.set(...act.target);
    this.#controls.update();
    this.#ground.color.set(act.groundColor);
  }

  /** Renders, after the ground has gone by some `distance`. */
  render(distance: number): void {
    this.#tiles.offset.y = (this.#tiles.offset.y - distance / TILE) % 1;
    this.#sun.target.position.copy(this.#controls.target);
    this.#sun.position.set(30, 50, 25).add(this.#controls.target);
    this.renderer.render(this.scene, this.camera);
  }
}

function tiles(): THREE.Texture {
  const shades = [255, 238, 238, 255].flatMap((shade) => [shade, shade, shade, 255]);
  const texture = new THREE.DataTexture(Uint8Array.from(shades), 2, 2);
  texture.wrapS = THREE.RepeatWrapping;
  texture.wrapT = THREE.RepeatWrapping;
  texture.repeat.setScalar(GROUND_SIZE / TILE);
  texture.generateMipmaps = true;
  texture.minFilter = THREE.LinearMipmapLinearFilter;
  texture.needsUpdate = true;
  return texture;
}
