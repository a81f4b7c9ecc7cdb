"""Body shapes, morphs and colours."""

import dataclasses
import pickle
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

import cavalcade
from cavalcade import BodyShape, Character, Crowd, InvalidArgumentError, Shot, UnknownNameError
from test_pictures import frames_of, livery

PORTRAIT = Shot(size=(64, 96), eye=(0, 1, 4), target=(0, 0.9, 0), ground=False)
RED = (1, 0, 0)


@pytest.fixture(scope="module")
def person() -> Character:
    return cavalcade.sample("pedestrian").bake()


def height(armature: cavalcade.Armature) -> float:
    crowd = Crowd()
    heights = crowd.vertices(crowd.spawn(armature.bake()))[:, 1]
    assert abs(heights.min()) < 0.005
    return float(heights.max())


def test_shapes_change_a_body_and_keep_it_on_the_floor() -> None:
    adult = cavalcade.sample("pedestrian")
    child, tall = adult.copy(), adult.copy()
    child.reshape(BodyShape.child())
    tall.reshape(BodyShape(height=1.1))
    assert 1.2 < height(child) < 1.35
    assert height(tall) == pytest.approx(1.1 * height(adult))

    people = adult.variations(3, seed=5)
    adult.reshape(BodyShape.random(6))
    assert height(people[1]) == height(adult) != height(people[2])
    assert len({it.name for it in people}) == 3


@pytest.mark.parametrize(
    ("shape", "kind", "cause"),
    [
        (BodyShape(legs=0), InvalidArgumentError, "legs"),
        (dataclasses.replace(BodyShape.child(), girth=np.nan), InvalidArgumentError, "girth"),
        (BodyShape(bones={"Hed": (1, 2)}), UnknownNameError, "Head"),
        ({"legs": 1.1}, TypeError, "BodyShape"),
    ],
)
def test_a_bad_shape_changes_nothing(
    person: Character, shape: BodyShape, kind: type[Exception], cause: str
) -> None:
    armature = cavalcade.sample("pedestrian")
    with pytest.raises(kind, match=cause):
        armature.reshape(shape)
    assert armature.bake() == person


def test_floats_are_set_read_and_cleared_across_characters(crowd: Crowd, person: Character) -> None:
    other = cavalcade.sample("pedestrian").variations(1)[0].bake()
    people = np.array([crowd.spawn(it) for it in (person, other, other, person)])
    before = crowd.checksum()
    for channel, values, kind in [
        ("Smile", [0, 0, 0, np.nan], InvalidArgumentError),
        (["Smile", "Frown"], 1, UnknownNameError),
        (["Smile", "Blink"], [1, 2, 3], InvalidArgumentError),
    ]:
        with pytest.raises(kind):
            crowd.set_float(people, channel, values)
    assert crowd.checksum() == before

    values = np.arange(8).reshape(4, 2) / 8
    crowd.set_float(people, ["Smile", "Blink"], values)
    assert np.array_equal(crowd.floats(people, ["Blink", "Smile"]), values[:, ::-1])
    assert crowd.floats(people[1], "Smile") == 0.25
    crowd.clear_float(people, ["Smile", "Blink"])
    assert crowd.checksum() == before


def test_a_curve_of_your_own_is_layered_under_a_mask(crowd: Crowd) -> None:
    armature = cavalcade.sample("pedestrian")
    armature.add_float_channel("Loudness", 2)
    armature.set_float_curve("Talk", "Loudness", [0, 1], [4, 8])
    body = armature.bake()
    assert body.float_channels == ["Blink", "JawOpen", "Smile", "Loudness"]
    speaker = crowd.spawn(body)
    mask = pickle.loads(pickle.dumps(cavalcade.Mask(body, {}, floats={"Loudness": 0.5})))
    crowd.set_layer(speaker, 1, mask=mask)
    crowd.play(speaker, "Talk", start=0.5, layer=1)
    assert crowd.floats(speaker, "Loudness") == pytest.approx(4)


def test_vertices_and_draw_lists_have_the_same_morphs(crowd: Crowd, person: Character) -> None:
    people = crowd.spawn(person, np.zeros((2, 3)))
    crowd.set_float(people[1], "JawOpen", 0.5)
    drawn, skin = crowd.draw_list(), person.meshes[0]
    weights = drawn.morph_weights[drawn.batches[0].morph_weights].reshape(2, -1)[1]
    want = skin.positions
    for it in skin.morph_targets:
        want[it.vertices] += (weights[it.weight_index] - it.default_weight) * it.position_offsets
    got = crowd.vertices(people[[1, 1, 0]], mesh=0)
    assert np.allclose(got, [want, want, skin.positions], atol=1e-5)
    assert np.abs(want - skin.positions).max() > 0.005
    assert len(crowd.draw_list(without_morphs_from=0).morph_weights) == 0


def test_a_colour_belongs_to_one_instance_and_is_copied(crowd: Crowd, person: Character) -> None:
    def red(crowd: Crowd) -> int:
        return int(livery(cavalcade.draw(crowd, PORTRAIT)).sum())

    model = crowd.spawn(person)
    plain = red(crowd)
    crowd.set_color(model, RED, mesh="Shirt")
    shirt = red(crowd)
    assert red(crowd.copy()) == red(pickle.loads(pickle.dumps(crowd))) == shirt > plain + 100
    crowd.set_color(model, (*RED, 1))
    assert red(crowd) > 2 * shirt
    crowd.set_color(model, None)
    assert red(crowd) == plain
    crowd.set_color(model, RED)
    crowd.despawn(model)
    model = crowd.spawn(person)
    assert red(crowd) == plain

    with pytest.raises(InvalidArgumentError, match="from 0 to 1"):
        crowd.set_color(model, (255, 0, 0))
    with pytest.raises(UnknownNameError, match="Shirt"):
        crowd.set_color(model, RED, mesh="shirt")


def test_a_gif_has_the_colours_of_later_frames(person: Character, tmp_path: Path) -> None:
    def frames() -> Iterator[Crowd]:
        model = (crowd := Crowd()).spawn(person)
        for color in [(0, 0, 1), (0, 1, 0), RED]:
            crowd.set_color(model, color)
            yield crowd

    cavalcade.write_gif(tmp_path / "speed.gif", frames(), PORTRAIT)
    chests = np.array([pixels[32, 32] for pixels, _ in frames_of(tmp_path / "speed.gif")])
    assert np.array_equal(chests > 100, np.eye(3)[::-1])


def test_a_shape_is_hashable_and_bad_arguments_are_named() -> None:
    assert len({cavalcade.BodyShape.random(1), cavalcade.BodyShape.random(1)}) == 1
    with pytest.raises(TypeError, match=r"Head.*length, girth"):
        cavalcade.BodyShape(bones={"Head": 1.2})
    with pytest.raises(cavalcade.InvalidArgumentError, match="count is -1"):
        cavalcade.sample("pedestrian").variations(-1)
