"""Each kind of call does what it says, to all of its instances or none."""

from collections.abc import Callable

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cavalcade
from cavalcade import Character, Crowd, Gait
from conftest import Handles


def position(crowd: Crowd, instances: Handles, bone: str) -> np.ndarray:
    return crowd.bone(instances, bone)[..., 3]


def test_one_name_serves_several_characters(
    crowd: Crowd, body: Character, horse: Character
) -> None:
    both = [crowd.spawn(horse), crowd.spawn(body)]
    crowd.play(both, "Idle", start=[0.1, 0.2], speed=[1, 2])
    crowd.advance(0.25)
    assert [crowd.playing(it) for it in both] == [[("Idle", 0.35, 1)], [("Idle", 0.7, 1)]]
    ends = [0, horse.palette_len, horse.palette_len + body.palette_len]
    assert crowd.palette_ranges(both).tolist() == [ends[:2], ends[1:]]
    assert_array_equal(crowd.palettes(both)[ends[1] :], crowd.palettes(both[1]))
    with pytest.raises(cavalcade.WrongCharacterError, match="one character"):
        crowd.bones(both)


def test_each_can_play_its_own_clip_and_fade(crowd: Crowd, people: Handles) -> None:
    crowd.play(people[:2], np.array(["Wave", "Sit"]))
    crowd.play(people[0], "Idle", fade=1)
    crowd.advance(0.5)
    assert [(it.clip, it.weight) for it in crowd.playing(people[0])] == [
        ("Wave", 0.5),
        ("Idle", 0.5),
    ]
    assert crowd.playing(people[1])[0][0] == "Sit"
    crowd.stop(people)
    assert crowd.playing(people[0]) == []


def test_a_blend_has_weights_for_each(crowd: Crowd, people: Handles) -> None:
    crowd.blend(people[:2], ["Walk", "Run"], [[1, 3], [1, 1]], loop=True, start=[0.1, 0.2])
    assert crowd.playing(people[0]) == [("Walk", 0.1, 0.25), ("Run", 0.2, 0.75)]
    crowd.set_weights(people[:2], [3, 1])
    crowd.seek(people[:2], [0, 0.3])
    crowd.set_speed(people[:2], 0)
    crowd.advance(1)
    assert crowd.playing(people[1]) == [("Walk", 0.3, 0.75), ("Run", 0.3, 0.25)]


def test_a_gait_covers_the_ground_at_its_pace(crowd: Crowd, people: Handles) -> None:
    paces = np.linspace(0.5, 3, 5)
    crowd.set_pace(people, paces)
    crowd.set_follows_root_motion(people)
    crowd.advance(2)
    assert_allclose(crowd.placement()[:, 2, 3], 2 * paces, atol=1e-3)
    assert_allclose(crowd.root_motion()[:, 2, 3], 2 * paces, atol=1e-3)


def test_events_name_their_clips_and_markers(
    crowd: Crowd, people: Handles, body: Character
) -> None:
    crowd.stop(people)
    crowd.play(people[3], "Walk", loop=True, start=0.01)
    crowd.advance(body.clip_duration("Walk"))
    events = crowd.events()
    assert set(events["instance"]) == {people[3]}
    assert set(events["clip"]) == {"Walk"}
    assert sorted(events["kind"]) == ["looped", "marker", "marker"]
    steps = events[events["kind"] == "marker"]
    assert set(steps["marker"]) == {name for name, _ in body.clip_markers("Walk")}
    assert events["visible_weight"].tolist() == [1, 1, 1]


def test_a_step_of_years_has_too_many_events(crowd: Crowd, people: Handles) -> None:
    crowd.advance(1e9)
    with pytest.raises(cavalcade.LimitExceededError, match="4194304 events"):
        crowd.events()


def test_a_masked_layer_moves_only_its_bones(
    crowd: Crowd, people: Handles, body: Character
) -> None:
    before = crowd.bones()
    crowd.set_layer(people, 1, mask=cavalcade.Mask(body, {"Spine": 1}), weight=[0, 1, 1, 1, 1])
    crowd.play(people, "Wave", layer=1, start=0.5)
    moved = np.abs(crowd.bones() - before).max(axis=(2, 3)) > 1e-3
    assert moved[:, body.bones.index("Hand.R")].tolist() == [False, True, True, True, True]
    assert not moved[:, body.bones.index("Foot.R")].any()
    crowd.remove_layer(people, 1)
    assert_array_equal(crowd.bones(), before)


def test_an_override_adds_or_replaces(crowd: Crowd, people: Handles) -> None:
    before = position(crowd, people, "Hips")
    crowd.set_override(people, "Hips", translation=(0, 2, 0), offset=True, weight=0.5)
    assert_allclose(position(crowd, people, "Hips") - before, [(0, 1, 0)] * 5, atol=1e-6)
    crowd.set_override(people, "Hips", rotation=(0, 1, 0, 0))
    assert_allclose(crowd.bone(people[0], "Hips")[:, :3], np.diag([-1, 1, -1]), atol=1e-6)
    assert_allclose(position(crowd, people, "Hips"), before, atol=1e-6)
    crowd.set_override(people, "Hips", translation=(0, 2, 0))
    assert_allclose(position(crowd, people, "Hips")[:, 1], 2)
    crowd.set_override(people, "Hips", scale=2)
    assert_allclose(crowd.bone(people[0], "Hips")[:, :3], 2 * np.eye(3), atol=1e-6)
    crowd.remove_override(people, "Hips")
    assert_array_equal(position(crowd, people, "Hips"), before)


def test_riders_sit_on_the_saddle_and_hold_on(
    crowd: Crowd, people: Handles, body: Character, horse: Character
) -> None:
    steeds = crowd.spawn(horse, [(x, 0, 9) for x in range(5)])
    crowd.play(steeds, "Gallop", start=0.2)
    crowd.play(people, "Sit")
    crowd.mount(people, steeds, "Saddle", offset=(0, 0.1, 0))
    saddles, stirrup = crowd.bone(steeds, "Saddle"), (0.4, -0.4, 0.2)
    assert_allclose(crowd.placement(people)[..., 3], saddles @ (0, 0.1, 0, 1), atol=1e-5)
    assert_array_equal(crowd.host(people), steeds)
    assert crowd.riders(steeds[2]).tolist() == [people[2]]

    leg = cavalcade.Limb(body, "Foot.L")
    crowd.reach(people, leg, stirrup, pinned="Saddle")
    assert_allclose(position(crowd, people, "Foot.L"), saddles @ (*stirrup, 1), atol=1e-4)
    crowd.let_go(people, leg)
    assert np.abs(position(crowd, people, "Foot.L") - saddles @ (*stirrup, 1)).max() > 0.01
    crowd.dismount_upright(people)
    assert not crowd.host(people).any()
    assert_allclose(crowd.placement(people)[:, 1, 1], 1, atol=1e-6)


def test_walkers_stand_where_they_are_told_and_face_their_way(
    crowd: Crowd, people: Handles
) -> None:
    for tick in range(50):
        positions = [(0.05 * tick, 0, z) for z in range(5)]
        crowd.walk_to(people, positions, 0.04)
        crowd.advance(0.04)
    assert_allclose(crowd.placement()[..., 3], positions, atol=1e-6)
    assert_allclose(crowd.placement()[:, 0, 2], 1, atol=1e-3)


def test_a_gaze_looks_at_its_point(crowd: Crowd, people: Handles, body: Character) -> None:
    gaze, point, before = cavalcade.Gaze(body), np.array([2, 2, 4]), crowd.bone(people, "Head")
    crowd.look_at(people, gaze, point)
    heads = crowd.bone(people, "Head")
    towards = point - heads[..., 3]
    assert_allclose(heads[..., 2], towards / np.linalg.norm(towards, axis=1)[:, None], atol=0.01)
    crowd.look_away(people, gaze)
    assert_array_equal(crowd.bone(people, "Head"), before)


@pytest.mark.parametrize(
    ("ground", "rise"),
    [
        (0.2, 0.2),
        (lambda points: np.full(len(points), -0.1), -0.1),
        (lambda points: (0.1 + 0 * points[:, 0], (0, 2, 0)), 0.1),
        (lambda _: np.nan, 0),
    ],
)
def test_feet_stand_on_the_ground(
    crowd: Crowd, people: Handles, body: Character, ground: object, rise: float
) -> None:
    crowd.play(people, "Idle")
    before = position(crowd, people, "Foot.L")
    crowd.set_legs(people, cavalcade.Legs(body))
    crowd.plant_feet(ground)
    assert_allclose(position(crowd, people, "Foot.L")[:, 1], before[:, 1] + rise, atol=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_feet_find_which_way_is_up(crowd: Crowd, body: Character, sign: int) -> None:
    person = crowd.spawn(body, [(1, 0, 0, 0), (0, 0, -sign, 0), (0, sign, 0, 0)])
    before = position(crowd, person, "Foot.L")
    crowd.set_legs(person, cavalcade.Legs(body))
    crowd.plant_feet(0.2 * sign)
    assert_allclose(position(crowd, person, "Foot.L") - before, (0, 0, 0.2 * sign), atol=1e-3)


def test_a_ground_function_that_fails_changes_nothing(
    crowd: Crowd, people: Handles, body: Character
) -> None:
    crowd.set_legs(people, cavalcade.Legs(body))
    crowd.advance(0.1)
    before = crowd.checksum()
    for ground, kind, message in [
        (lambda _: 1 / 0, ZeroDivisionError, "division"),
        (lambda _: np.zeros(7), ValueError, r"heights from ground .*\(30,\)"),
        (lambda _: (0, np.zeros((30, 2))), ValueError, r"normals from ground .*\(30, 3\)"),
        (lambda _: None, TypeError, "heights from ground"),
        (lambda _: np.inf, ValueError, "finite"),
        (lambda _: len(crowd), RuntimeError, "within its own call"),
    ]:
        with pytest.raises(kind, match=message):
            crowd.plant_feet(ground)
        assert crowd.checksum() == before


def test_vertices_are_the_meshes_skinned_by_the_palettes(
    crowd: Crowd, people: Handles, body: Character
) -> None:
    palettes = crowd.palettes().reshape(len(people), -1, 3, 4)
    skinned = []
    for index, mesh in enumerate(body.meshes):
        points = np.column_stack([mesh.positions, np.ones(len(mesh.positions))])
        skinned.append(
            np.einsum("vk,nvkrc,vc->nvr", mesh.weights, palettes[:, mesh.joints], points)
        )
        assert_allclose(crowd.vertices(mesh=index), skinned[-1], atol=1e-5)
    corners = [it[:, mesh.indices] for it, mesh in zip(skinned, body.meshes, strict=True)]
    assert_allclose(crowd.vertices()[:, body.indices], np.concatenate(corners, 1), atol=1e-5)


def test_views_look_ahead_and_leave_things_out(
    crowd: Crowd, people: Handles, body: Character
) -> None:
    assert_allclose(crowd.bones()[:, body.bones.index("Head")], crowd.bone(people, "Head"), 0, 1e-5)
    spheres, joints = crowd.tight_bounds(), crowd.bones()[..., 3]
    assert (np.linalg.norm(joints - spheres[:, None, :3], axis=2) <= spheres[:, 3:]).all()
    moved = joints - crowd.bones(model_space=True)[..., 3]
    assert_allclose(moved[:, 0, 0], np.arange(5), atol=1e-5)
    crowd.set_override(people, "Fingers.L", translation=(0, 1, 0))
    assert np.abs(crowd.bones(detail=1) - crowd.bones()).max() > 0.5

    ahead = crowd.palettes(ahead=0.3)
    crowd.advance(0.3)
    assert_allclose(crowd.palettes(), ahead, atol=1e-6)


def test_a_character_can_be_swapped(crowd: Crowd, people: Handles, body: Character) -> None:
    crowd.play(people, "Wave", start=0.4)
    crowd.set_character(people[1:], plain := cavalcade.sample("rider").bake())
    assert crowd.characters == [body, plain]
    assert crowd.character(people[1]) == plain
    assert crowd.playing(people[1]) == [("Wave", 0.4, 1)]


def test_a_bad_last_entry_changes_nothing(
    crowd: Crowd, people: Handles, body: Character, horse: Character, gait: Gait
) -> None:
    mixed = np.append(people, crowd.spawn(horse))
    last_is_nan = np.array([1, 1, 1, 1, np.nan])
    invalid, wrong = cavalcade.InvalidArgumentError, cavalcade.WrongCharacterError
    unknown = cavalcade.UnknownNameError
    crowd.play(people[0], "Idle")
    crowd.play(people[1], "Wave")
    before = crowd.checksum()
    refusals: list[tuple[type[Exception], Callable[[], object]]] = [
        (invalid, lambda: crowd.spawn(body, np.outer(last_is_nan, (1, 1, 1)))),
        (invalid, lambda: crowd.play(people, "Run", speed=last_is_nan)),
        (invalid, lambda: crowd.play(people, "Run", pace=1)),
        (invalid, lambda: crowd.play(people, "Run", loop="forever")),
        (invalid, lambda: crowd.play(people, ["Run", "Walk"])),
        (TypeError, lambda: crowd.play(people, 3)),
        (unknown, lambda: crowd.play(mixed, "Wave")),
        (wrong, lambda: crowd.play(mixed, gait)),
        (invalid, lambda: crowd.seek(people, last_is_nan)),
        (invalid, lambda: crowd.set_pace(people[::-1], 2)),
        (invalid, lambda: crowd.set_layer(people, 1, weight=last_is_nan)),
        (invalid, lambda: crowd.remove_layer(people, 0)),
        (wrong, lambda: crowd.set_legs(mixed, cavalcade.Legs(body))),
        (wrong, lambda: crowd.look_at(mixed, cavalcade.Gaze(body), (0, 0, 0))),
        (
            invalid,
            lambda: crowd.reach(people, cavalcade.Limb(body, "Hand.L"), (0, 0, 0), pinned=""),
        ),
        (unknown, lambda: crowd.set_character(people[:2], horse)),
        (cavalcade.MountCycleError, lambda: crowd.mount(people, np.roll(people, 1), "Head")),
        (invalid, lambda: crowd.palettes(people[[0, 0]])),
        (invalid, lambda: crowd.vertices(people, mesh=99)),
    ]
    for kind, call in refusals:
        with pytest.raises(kind):
            call()
        assert crowd.checksum() == before


def test_a_ragdoll_takes_back_the_pose_that_was_read(crowd: Crowd, people: Handles) -> None:
    states, before = crowd.bone_states(people), crowd.local_pose(people)
    assert_allclose(states.matrices, crowd.bones(people), atol=1e-4)
    crowd.advance(1e-3)
    moved = (crowd.bone_states(people).matrices - states.matrices)[..., 3] / 1e-3
    assert_allclose(states.velocities, moved, atol=0.1)

    crowd.advance(0.3)
    checksum = crowd.checksum()
    with pytest.raises(cavalcade.InvalidArgumentError, match="entry 4"):
        crowd.set_ragdoll(people, states.matrices, weight=[1, 1, 1, 1, 2])
    assert crowd.checksum() == checksum
    crowd.set_ragdoll(people, states.matrices)
    assert_allclose(crowd.bones(people), states.matrices, atol=1e-4)
    assert_allclose(crowd.local_pose(people).translations, before.translations, atol=1e-4)
