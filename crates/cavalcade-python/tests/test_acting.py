"""State machines, layers in model space, grips, tilts and rays."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import cavalcade
from cavalcade import Character, Crowd, State, StateMachine, Transition

HUMANOIDS = [
    "gltf/AnimationLibrary_Godot_Standard.gltf",
    "gltf/CesiumMan.gltf",
    "gltf/Knight.glb",
    "gltf/PlatformerCharacter.glb",
    "rigs/Godette_vrm_v4.vrm",
    "rigs/human-bunny.glb",
    "rigs/human-male.glb",
    "wild/rocketbox_female.fbx",
    "fbx/maya_kenney_character_7700_binary.fbx",
]


@pytest.fixture(scope="module")
def pikeman() -> Character:
    return cavalcade.sample("pikeman").bake()


def test_a_machine_takes_triggers_and_numbers_and_pickles(crowd: Crowd, pikeman: Character) -> None:
    states = [State("guard", "Guard", loop=True), State("thrust", "Thrust"), State("dead", "Fall")]
    transitions = [
        Transition(None, "dead", below=("health", 0)),
        Transition(["guard"], {"thrust": 2.0}, trigger="strike", fade=0),
        Transition("thrust", "guard"),
    ]
    machine = pickle.loads(pickle.dumps(StateMachine(pikeman, states, transitions)))
    men = crowd.spawn(pikeman, np.zeros((4, 3)))
    crowd.play_machine(men[:3], machine)
    crowd.trigger(men[1], "strike")
    crowd.set_parameter(men[:3], "health", [1, 1, -1])
    crowd.advance(0.5)
    assert crowd.state(men).tolist() == [0, machine.state("thrust"), 2, -1]

    crowd = pickle.loads(pickle.dumps(crowd))
    crowd.advance(0.5)
    events = crowd.events()[["kind", "clip", "state"]].tolist()
    assert events == [("finished", "Thrust", -1), ("left", "Thrust", 1), ("entered", "Guard", 0)]


def test_a_machines_mistakes_are_named(pikeman: Character) -> None:
    states = [State("guard", "Guard"), State("nothing")]
    with pytest.raises(cavalcade.UnknownNameError, match="gaurd"):
        StateMachine(pikeman, states, [Transition("gaurd", "nothing")])
    with pytest.raises(cavalcade.InvalidArgumentError, match="no time"):
        StateMachine(pikeman, states, [Transition("nothing", "nothing")])
    with pytest.raises(cavalcade.InvalidArgumentError, match="at most one"):
        StateMachine(pikeman, states, [Transition(None, "guard", marker="a", trigger="b")])
    with pytest.raises(TypeError, match="State"):
        StateMachine(pikeman, ["guard"], [])


def test_a_thrust_over_a_walk_is_aimed_and_held_in_both_hands(
    crowd: Crowd, pikeman: Character
) -> None:
    stander, walker = men = crowd.spawn(pikeman, np.zeros((2, 3)))
    crowd.play(men, ["Thrust", "Walk"])
    crowd.set_layer(walker, 1, mask=cavalcade.Mask(pikeman, {"Spine": 1}), model_space=True)
    crowd.play(walker, "Thrust", layer=1)
    pikes = crowd.spawn(cavalcade.sample("lance").bake(), np.zeros((2, 3)))
    crowd.mount(pikes, men, "Hand.R")
    arm = cavalcade.Limb(pikeman, "Hand.L")
    crowd.reach(men, arm, (0, 0.3, 0), pinned="Grip", host=pikes, rotation=(0, 0, 0, 1), fade=0.2)
    crowd.advance(0.4)

    chests = crowd.bone([stander, walker], "Chest")[..., :3]
    assert chests[0] == pytest.approx(chests[1], abs=1e-4)
    shafts = crowd.bone(pikes, "Grip")
    shafts[..., 3] += 0.3 * shafts[..., 1]
    assert crowd.bone(men, "Hand.L") == pytest.approx(shafts, abs=1e-4)
    crowd.let_go(men, arm, fade=0.1)
    crowd.tilt_to(stander, (0, 4, 3))
    assert crowd.placement(stander)[:, 1] == pytest.approx([0, 0.8, 0.6])


def test_rays_broadcast_and_hit_corrected_capsules() -> None:
    ball = [[0, 0, 0, 0, 0, 0, 0.5]]
    character = cavalcade.sample("pikeman").bake(capsules={"Head": ball})
    assert character.capsules[character.capsule_bones.index("Head")].tolist() == ball[0]
    crowd = Crowd(origin=(5e5, 0, 0))
    near, far = crowd.spawn(character, [(5e5, 0, 0), (5e5, 0, -5)])
    assert crowd.capsules([near, far]).shape == (2, len(character.capsules), 7)

    hits = crowd.raycast([[(5e5, 1.58, 10)], [(5e5, 9, 10)]], (0, 0, -2), ignore=[0, near])
    assert hits["instance"].tolist() == [[near, far], [0, 0]]
    assert hits["bone"].tolist() == [["Head", "Head"], ["", ""]]
    assert hits["distance"] == pytest.approx(np.array([[9.5, 14.5], [np.inf, np.inf]]))
    assert crowd.raycast((5e5, 1.58, 10), (0, 0, -1), radius=0.5)["distance"] == pytest.approx(9)
    with pytest.raises(cavalcade.InvalidArgumentError, match="entry 1: the ray's direction"):
        crowd.raycast((0, 0, 0), [(0, 0, 1), (np.nan, 0, 0)])
    with pytest.raises(cavalcade.InvalidArgumentError, match="do not match"):
        crowd.raycast(np.zeros((2, 3)), np.ones((3, 3)))


def silhouette(corners: NDArray[np.float64], size: int) -> NDArray[np.bool_]:
    """Which pixels' centres lie in any of some triangles, whose corners are in pixels."""
    covered = np.zeros((size, size), bool)
    lows, highs = np.ceil(corners.min(1)).astype(int), np.floor(corners.max(1)).astype(int) + 1
    for triangle, low, high in zip(corners, lows, highs, strict=True):
        if (low < high).all():
            x, y = np.ogrid[low[0] : high[0], low[1] : high[1]]
            edges = zip(triangle, np.roll(triangle, 1, 0), strict=True)
            sides = np.array(
                [(b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0]) for a, b in edges]
            )
            covered[low[0] : high[0], low[1] : high[1]] |= (sides >= 0).all(0) | (sides <= 0).all(0)
    return covered


def overlaps(drawn: Character, struck: Character, clip: str | None) -> list[float]:
    """The intersection over the union of mesh and hits, from the front, a corner and the side."""
    crowds, size, found = [Crowd(), Crowd()], 160, []
    for crowd, character in zip(crowds, (drawn, struck), strict=True):
        it = crowd.spawn(character, up="y")
        if clip:
            crowd.play(it, clip, start=0.3 * character.clip_duration(clip))
    vertices = crowds[0].vertices(it).astype(float)
    middle, span = (vertices.min(0) + vertices.max(0)) / 2, 1.5 * np.ptp(vertices, axis=0).max()
    for angle in np.radians([0, 45, 90]):
        axes = np.array([[np.cos(angle), 0, -np.sin(angle)], [0, 1, 0]])
        towards = np.cross(*axes)
        mesh = silhouette(((vertices - middle) @ axes.T / span + 0.5)[drawn.indices] * size, size)
        grid = (np.moveaxis(np.indices((size, size)), 0, -1) / size - 0.5) * span
        hit = crowds[1].raycast(middle + grid @ axes + towards * span, -towards)["instance"] != 0
        found.append((mesh & hit).sum() / (mesh | hit).sum())
    return found


@pytest.mark.filterwarnings("ignore::cavalcade.MissingTextureWarning")
@pytest.mark.parametrize("file", HUMANOIDS)
def test_rays_match_the_silhouette(corpus: Path, file: str) -> None:
    character = cavalcade.load(corpus / file).bake()
    for clip in [None, *character.clips[:2]]:
        assert min(overlaps(character, character, clip)) >= 0.75


def test_a_parameter_is_read_back() -> None:
    man, crowd = cavalcade.sample("pikeman").bake(), cavalcade.Crowd()
    states = [cavalcade.State("guard", "Guard"), cavalcade.State("dead", "Fall")]
    dying = cavalcade.Transition(None, "dead", above=("wounds", 2))
    men = crowd.spawn(man, np.zeros((2, 3)))
    crowd.play_machine(men, cavalcade.StateMachine(man, states, [dying]))
    crowd.set_parameter(men, "wounds", crowd.parameter(men, "wounds") + np.array([1, 2]))
    assert crowd.parameter(men, "wounds").tolist() == [1, 2]
