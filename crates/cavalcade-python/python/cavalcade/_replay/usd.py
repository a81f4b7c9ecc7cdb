"""A replay as USD, with a skeleton for each person."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdShade, UsdSkel, Vt

from cavalcade._native import Character, Crowd, Mesh
from cavalcade._pictures import Shot
from cavalcade._replay.scene import Scene, srgb


def write_usd(path: Path, scene: Scene, _: Shot) -> None:
    """Write a stage with y up, in metres, that has a time code for each frame."""
    stage, times = Usd.Stage.CreateInMemory(), scene.times()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.y)
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    stage.SetTimeCodesPerSecond(scene.fps)
    stage.SetFramesPerSecond(scene.fps)
    stage.SetStartTimeCode(0)
    stage.SetEndTimeCode(len(times) - 1)
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/Replay").GetPrim())
    x, y, z = scene.origin
    stage.GetRootLayer().customLayerData = {"origin": Gf.Vec3d(x, 0 - z, y), "start": scene.start}

    for name, mesh in _named_meshes(scene.scenery).items() if scene.scenery else ():
        _add_mesh(stage, f"/Replay/Scenery/{name}", mesh)
    stage.CreateClassPrim("/Replay/Bodies")
    characters = [gait.character for gait in scene.bodies.gaits]
    bodies = {it: _Body(stage, f"/Replay/Bodies/body_{at}", it) for at, it in enumerate(characters)}
    people: dict[int, _Person] = {}
    present = set[int]()
    for frame, (_time, crowd, now) in enumerate(scene.play(times)):
        ids = now.ids.tolist()
        for id, instance in zip(ids, now.instances, strict=True):
            if id not in people:
                people[id] = _Person(
                    stage, id, bodies[crowd.character(instance)], scene.bodies.outfit(id)
                )
            people[id].pose(crowd, instance, frame)
        for id in present.symmetric_difference(ids):
            people[id].show(id not in present, frame)
        present = set(ids)
    stage.GetRootLayer().Export(str(path))


class _Body:
    """A character as a prim that people refer to."""

    def __init__(self, stage: Usd.Stage, path: str, character: Character) -> None:
        self.path, self.meshes = path, _named_meshes(character)
        crowd = Crowd()
        one = crowd.spawn(character)
        bones, palette_bones = _square(crowd.bones(one)), character.palette_bones
        binds = np.linalg.pinv(_square(crowd.palettes(one))) @ bones[palette_bones]

        # A joint has one bind transform, so a bone gets a child for each further use in a skin.
        parents, names = character.parents.tolist(), list(character.bones)
        joint_of, bound = palette_bones.copy(), dict(enumerate(bones))
        _, firsts = np.unique(palette_bones, return_index=True)
        for entry, bone in enumerate(palette_bones.tolist()):
            if entry not in firsts:
                joint_of[entry] = len(parents)
                parents.append(bone)
                names.append(names[bone])
            bound[int(joint_of[entry])] = binds[entry]
        paths = _joint_paths(_identifiers(names), parents)
        # A parent's path is the start of its children's, so this puts it first.
        self.order = np.argsort(paths)
        self.joints = [paths[joint] for joint in self.order]

        root = UsdSkel.Root.Define(stage, path)
        reach = 1.5 * float(np.linalg.norm(crowd.vertices(one), axis=-1).max())
        root.CreateExtentAttr([(-reach,) * 3, (reach,) * 3])
        skeleton = UsdSkel.Skeleton.Define(stage, f"{path}/Skeleton")
        skeleton.CreateJointsAttr(self.joints)
        skeleton.CreateBindTransformsAttr(
            Vt.Matrix4dArray.FromNumpy(np.array([bound[it].T for it in self.order]))
        )
        skeleton.CreateRestTransformsAttr(UsdSkel.MakeTransforms(*self.local_pose(crowd, one)))
        places = np.argsort(self.order)[joint_of]
        for name, mesh in self.meshes.items():
            binding = UsdSkel.BindingAPI.Apply(_add_mesh(stage, f"{path}/{name}", mesh))
            binding.CreateSkeletonRel().AddTarget(skeleton.GetPath())
            binding.CreateGeomBindTransformAttr(Gf.Matrix4d(1))
            joints, weights = places[mesh.joints], mesh.weights
            binding.CreateJointIndicesPrimvar(False, joints.shape[1]).Set(joints.ravel().tolist())
            binding.CreateJointWeightsPrimvar(False, joints.shape[1]).Set(weights.ravel().tolist())

    def local_pose(
        self, crowd: Crowd, one: np.uint64
    ) -> tuple[Vt.Vec3fArray, Vt.QuatfArray, Vt.Vec3hArray]:
        """Return each joint's translation, rotation and scale."""
        pose = np.tile(np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1], np.float32), (len(self.order), 1))
        bones = np.hstack(crowd.local_pose(one))
        pose[: len(bones)] = bones
        translations, rotations, scales = map(
            np.ascontiguousarray, np.hsplit(pose[self.order], [3, 7])
        )
        return (
            Vt.Vec3fArray.FromNumpy(translations),
            Vt.QuatfArray.FromNumpy(rotations),
            Vt.Vec3hArray.FromNumpy(scales.astype(np.float16)),
        )


class _Person:
    def __init__(self, stage: Usd.Stage, id: int, body: _Body, outfit: dict[str, int]) -> None:
        self._body, path = body, "/Replay/" + Tf.MakeValidIdentifier(f"person_{id}")
        root = UsdSkel.Root.Define(stage, path)
        root.GetPrim().GetReferences().AddInternalReference(body.path)
        self._placement, self._visibility = root.AddTransformOp(), root.CreateVisibilityAttr()
        self.show(False, 0)
        animation = UsdSkel.Animation.Define(stage, f"{path}/Skeleton/Animation")
        animation.CreateJointsAttr(body.joints)
        self._tracks = [
            animation.CreateTranslationsAttr(),
            animation.CreateRotationsAttr(),
            animation.CreateScalesAttr(),
        ]
        binding = UsdSkel.BindingAPI.Apply(stage.GetPrimAtPath(f"{path}/Skeleton"))
        binding.CreateAnimationSourceRel().AddTarget(animation.GetPath())
        for name, mesh in body.meshes.items():
            if mesh.name in outfit:
                _paint(
                    stage.GetPrimAtPath(f"{path}/{name}"),
                    Gf.ConvertDisplayToLinear(Gf.Vec3f(*srgb(outfit[mesh.name]))),
                )

    def pose(self, crowd: Crowd, one: np.uint64, frame: int) -> None:
        self._placement.Set(Gf.Matrix4d(_square(crowd.placement(one)).T.tolist()), frame)
        for track, values in zip(self._tracks, self._body.local_pose(crowd, one), strict=True):
            track.Set(values, frame)

    def show(self, is_present: bool, frame: int) -> None:
        self._visibility.Set(
            UsdGeom.Tokens.inherited if is_present else UsdGeom.Tokens.invisible, frame
        )


def _add_mesh(stage: Usd.Stage, path: str, mesh: Mesh) -> Usd.Prim:
    prim, positions = UsdGeom.Mesh.Define(stage, path), mesh.positions
    prim.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(positions))
    prim.CreateExtentAttr(Vt.Vec3fArray.FromNumpy(np.array([positions.min(0), positions.max(0)])))
    prim.CreateFaceVertexCountsAttr([3] * len(mesh.indices))
    prim.CreateFaceVertexIndicesAttr(mesh.indices.ravel().tolist())
    prim.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    prim.CreateDoubleSidedAttr(True)
    if (normals := mesh.normals) is not None:
        prim.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(normals))
    _paint(prim.GetPrim(), Gf.Vec3f(*mesh.base_color[:3]))
    return prim.GetPrim()


def _paint(mesh: Usd.Prim, color: Gf.Vec3f) -> None:
    """Bind the material that all meshes of one linear colour share."""
    stage = mesh.GetStage()
    path = "/Replay/Materials/color_" + "_".join(f"{round(1000 * abs(part))}" for part in color)
    material = UsdShade.Material.Define(stage, path)
    shader = UsdShade.Shader.Define(stage, f"{path}/Surface")
    shader.CreateIdAttr("UsdPreviewSurface")
    shader.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set(color)
    shader.CreateInput("roughness", Sdf.ValueTypeNames.Float).Set(1)
    material.CreateSurfaceOutput().ConnectToSource(
        shader.CreateOutput("surface", Sdf.ValueTypeNames.Token)
    )
    UsdShade.MaterialBindingAPI.Apply(mesh).Bind(material)
    UsdGeom.Gprim(mesh).CreateDisplayColorAttr([color])


def _named_meshes(character: Character) -> dict[str, Mesh]:
    meshes = [mesh for mesh in character.meshes if mesh.is_visible and len(mesh.indices)]
    _, *names = _identifiers(["Skeleton", *(mesh.name for mesh in meshes)])
    return dict(zip(names, meshes, strict=True))


def _identifiers(names: list[str]) -> list[str]:
    """Turn any names, such as "mixamorig:Hips", into different parts of paths."""
    taken: dict[str, None] = {}
    for number, name in enumerate(names):
        identifier = Tf.MakeValidIdentifier(name)
        while identifier in taken:
            identifier += f"_{number}"
        taken[identifier] = None
    return list(taken)


def _joint_paths(names: list[str], parents: list[int]) -> list[str]:
    def path(joint: int) -> str:
        chain = [joint]
        while parents[chain[-1]] >= 0:
            chain.append(parents[chain[-1]])
        return "/".join(names[it] for it in reversed(chain))

    return [path(joint) for joint in range(len(names))]


def _square(matrices: NDArray[np.float32]) -> NDArray[np.float64]:
    return np.insert(matrices.astype(np.float64), 3, (0, 0, 0, 1), axis=-2)
