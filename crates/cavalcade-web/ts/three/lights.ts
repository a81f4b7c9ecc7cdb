// The volumes from which lights can cast shadows.

import * as THREE from "three";

type Caster = THREE.DirectionalLight | THREE.SpotLight | THREE.PointLight;

/** The planes of every shadow map in the scene of `object`, in that object's space. */
export function shadowPlanes(object: THREE.Object3D, camera: THREE.Camera): number[] {
  let root = object;
  while (root.parent) root = root.parent;
  const fromWorld = object.matrixWorld.clone().invert();
  const planes: number[] = [];
  root.traverseVisible((it) => {
    const light = it as Caster;
    if (!light.isLight || !light.castShadow || !light.shadow) return;
    for (const plane of planesOf(light, camera)) {
      const { normal, constant } = plane.clone().applyMatrix4(fromWorld);
      planes.push(normal.x, normal.y, normal.z, constant);
    }
  });
  return planes;
}

function planesOf(light: Caster, camera: THREE.Camera): THREE.Plane[] {
  const { shadow } = light;
  if ("isPointLight" in light) {
    const centre = new THREE.Vector3().setFromMatrixPosition(light.matrixWorld);
    const range = light.distance || shadow.camera.far;
    return [0, 1, 2, 3, 4, 5].map((side) => {
      const normal = new THREE.Vector3().setComponent(side >> 1, side % 2 ? 1 : -1);
      return new THREE.Plane(normal, range - normal.dot(centre));
    });
  }
  // The renderer does both too, but only after it has chosen what to draw.
  if (!shadow.map) shadow.camera.updateProjectionMatrix();
  const cascaded = shadow as unknown as Cascades;
  cascaded.updateMatrices(light, camera);
  const cascades = Array.from({ length: shadow.getViewportCount() }, (_, it) =>
    cascaded.getFrustum(it),
  );
  return cascades.flatMap((frustum) => frustum.planes);
}

/** A sun's shadow follows the camera, with a frustum for each cascade. Other lights ignore both. */
interface Cascades {
  updateMatrices(light: THREE.Light, camera: THREE.Camera): void;
  getFrustum(cascade: number): THREE.Frustum;
}
