"""Walking in any direction, on stairs, and far from the origin."""

import pickle
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cavalcade
from cavalcade import Character, Crowd, Gait
from conftest import Handles

pytestmark = pytest.mark.filterwarnings("ignore::cavalcade.MissingTextureWarning")

TICK = 1 / 30
MAN, WOMAN = "rigs/human-male.glb", "wild/rocketbox_female.fbx"
UTM = np.array([512_345.678, 140.0, 5_612_345.678])


def test_a_velocity_a_stride_and_a_seed_reach_the_gait(
    crowd: Crowd, people: Handles, gait: Gait
) -> None:
    crowd.set_seed(people, [1, 1, 1, 2, 3])
    crowd.set_stride(people, [1, 1, 0.5, 1, 1])
    crowd.play(people, gait, random_phase=True)
    crowd.set_velocity(people, (0.4, 0, -0.3))
    crowd.advance(2)
    assert_allclose(crowd.root_motion(people)[..., 3], [(0.8, 0, -0.6)] * 5, atol=1e-3)
    playing = [tuple(crowd.playing(person)) for person in people]
    assert playing[0] == playing[1]
    assert len(set(playing)) == 4
    with pytest.raises(cavalcade.InvalidArgumentError, match="integers"):
        crowd.set_seed(people, 0.5)


def test_walk_to_counts_teleports_and_takes_velocities(crowd: Crowd, people: Handles) -> None:
    crowd.set_turn_rate(people, 0)
    assert crowd.walk_to(people, (0, 0, 0), TICK, velocities=(-1, 0, 0)) == 0
    assert_allclose(crowd.placement(people)[..., 2], [(-1, 0, 0)] * 5, atol=1e-6)
    crowd.advance(TICK)
    assert (
        crowd.walk_to(people, [(0, 0, 4)] * 2 + [(0, 0, 0.04)] * 3, TICK, headings=(0, 0, 1)) == 2
    )
    assert_allclose(crowd.placement(people[2:])[..., 2], [(-1, 0, 0)] * 3, atol=1e-6)


def test_a_crowd_in_utm_coordinates_is_posed_about_its_origin(body: Character, gait: Gait) -> None:
    def walk(crowd: Crowd, start: np.ndarray) -> np.ndarray:
        person = crowd.spawn(body, start)
        crowd.play(person, gait)
        crowd.set_legs(person, cavalcade.Legs(body))
        crowd.look_at(person, cavalcade.Gaze(body), start + np.array([3, 2, 4]))
        for tick in range(20):
            crowd.walk_to(person, start + np.array([0, 0, tick * TICK]), TICK)
            crowd.advance(TICK)
            crowd.plant_feet(lambda points: start[1] + 0.1 * (points[:, 0] - start[0]))
        return crowd.vertices(person)

    crowd = Crowd(origin=UTM)
    assert_allclose(walk(crowd, UTM), walk(Crowd(), np.zeros(3)), atol=1e-4)
    assert_array_equal(pickle.loads(pickle.dumps(crowd)).origin, UTM)
    with pytest.raises(cavalcade.InvalidArgumentError, match="origin"):
        walk(Crowd(), UTM)
    with pytest.raises(cavalcade.InvalidArgumentError, match="add its origin"):
        crowd.set_placement(crowd.instances, crowd.placement())


def test_a_ground_function_tells_storeys_apart(crowd: Crowd, body: Character) -> None:
    below, above = people = crowd.spawn(body, [(0, 0, 0), (0, 3, 0)])
    crowd.set_legs(people, cavalcade.Legs(body))
    before = crowd.bone(people, "Foot.L")[:, 1, 3]
    crowd.plant_feet(lambda _, whose: np.where(whose == above, 3.1, -0.1), with_instances=True)
    assert_allclose(crowd.bone([below, above], "Foot.L")[:, 1, 3] - before, [-0.1, 0.1], atol=1e-3)


class Body(NamedTuple):
    character: Character
    clips: list[str]
    # The hip, the knee, the ankle and the toe, for the left leg and then the right.
    joints: list[int]
    scale: float


@cache
def load_body(corpus: Path, name: str) -> Body:
    if name == "library":
        armature = cavalcade.load(corpus / "gltf/AnimationLibrary_Godot_Standard.gltf")
        clips = ["Idle_Loop", "Walk_Loop", "Jog_Fwd_Loop"]
        bones = [f"DEF-{bone}.{side}" for side in "LR" for bone in ("thigh", "shin", "foot", "toe")]
    else:
        armature = cavalcade.load(corpus / (WOMAN if "woman" in name else MAN))
        takes = {"walk": "bvh/cmu_12_01_walk.bvh", "run": "rigs/cmu_02_03_run.bvh"}
        clips = []
        bones = [f"{bone}_{side}" for side in "lr" for bone in ("thigh", "calf", "foot", "ball")]
        if "woman" in name:
            parts = ("Thigh", "Calf", "Foot", "Toe0")
            bones = [f"Bip01 {side} {bone}" for side in "LR" for bone in parts]
            takes["back"] = "wild/bandai_walk_back.bvh"
            clips = ["Running_Strafe_Left", "Running_Strafe_Right"]
            knight = cavalcade.load(corpus / "gltf/Knight.glb")
            knight.retain_clips(clips)
            armature.retarget(knight)
        for prefix, file in takes.items():
            armature.retarget(cavalcade.load(corpus / file), prefix=prefix)
            clips.append(f"{prefix}|clip0")
    armature.retain_clips(clips)
    armature.make_gait(clips)
    character = armature.bake()
    joints = [character.bones.index(bone) for bone in bones]
    return Body(character, clips, joints, armature.metres_per_unit or 1.0)


@pytest.fixture(params=["library", "man", "woman with real backward and strafing clips"])
def real(request: pytest.FixtureRequest, corpus: Path) -> Body:
    return load_body(corpus, request.param)


def stroll(
    body: Body, velocity: np.ndarray, ground: Callable[[np.ndarray], np.ndarray]
) -> Iterator[Crowd]:
    """Ten seconds of walking while facing +z, after two to settle."""
    crowd = Crowd()
    person = crowd.spawn(body.character, cavalcade.affine((0, 0, 0), scale=body.scale))
    crowd.play(person, Gait(body.character, body.clips))
    crowd.set_legs(person, cavalcade.Legs(body.character))
    for tick in range(360):
        position = velocity * tick * TICK
        position[1] = ground(position)
        crowd.walk_to(person, position, TICK, headings=(0, 0, 1))
        crowd.advance(TICK)
        crowd.plant_feet(ground)
        if tick >= 60:
            yield crowd


def legs(body: Body, crowd: Crowd) -> np.ndarray:
    return crowd.bones()[0, body.joints, :, 3].reshape(2, 4, 3)


def level_walk(body: Body, velocity: np.ndarray) -> np.ndarray:
    return np.array([legs(body, it) for it in stroll(body, velocity, lambda at: 0 * at[..., 2])])


def steps(path: np.ndarray) -> int:
    lead = path[:, 0, 2, 2] - path[:, 1, 2, 2]
    return int(np.count_nonzero(np.diff(lead > lead.mean())))


@pytest.mark.parametrize("degrees", [0, 45, 90, 135, 180, 225, 270, 315])
def test_feet_hold_and_keep_apart_in_every_direction(real: Body, degrees: int) -> None:
    angle = np.radians(degrees)
    path = level_walk(real, 0.7 * np.array([np.sin(angle), 0, np.cos(angle)]))
    speeds = np.linalg.norm(np.diff(path[:, :, 2:, ::2], axis=0), axis=-1) / TICK
    slide = np.percentile(speeds.min(axis=(1, 2)), 80)
    closest = np.linalg.norm(path[:, 0, 2] - path[:, 1, 2], axis=-1).min()
    print(f"slide {slide:.3f} m/s, ankles {closest:.2f} m apart")
    assert slide < 0.05
    assert closest > 0.07


@pytest.mark.parametrize(("speed", "cadence"), [(1.34, 1.85), (1.7, 2.05)])
def test_a_walk_has_a_persons_cadence(real: Body, speed: float, cadence: float) -> None:
    counted = steps(level_walk(real, np.array([0, 0, speed]))) / 10
    print(f"{counted} steps a second")
    assert abs(counted - cadence) <= 0.2


@pytest.mark.parametrize("rise", [0.17, -0.17])
def test_stairs_bend_a_knee_as_a_persons_and_the_mesh_stays_out(real: Body, rise: float) -> None:
    def ground(points: np.ndarray) -> np.ndarray:
        return rise * np.floor(points[..., 2] / 0.3)

    path, depths = [], []
    for crowd in stroll(real, np.array([0, 0, 0.6]), ground):
        path.append(legs(real, crowd))
        mesh = crowd.vertices()[0]
        past_riser = np.sign(rise) * mesh[:, 2] % 0.3
        depths.append(np.minimum(ground(mesh) - mesh[:, 1], past_riser).max())
    bones = np.diff(np.array(path)[:, :, :3], axis=2)
    bones /= np.linalg.norm(bones, axis=-1, keepdims=True)
    knee = np.degrees(np.arccos(bones.prod(axis=2).sum(axis=-1).min()))
    print(f"knee {knee:.0f} degrees, depth {max(depths):.3f} m")
    assert knee < 110
    assert np.percentile(depths, 95) < 0.03
    assert abs(steps(np.array(path)) - 20) <= 1
