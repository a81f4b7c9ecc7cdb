"""What is taken as an array, and what is said of the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cavalcade
from cavalcade import Character, Crowd, InvalidArgumentError, StaleInstanceError
from conftest import Handles

POSITIONS = np.arange(15.0).reshape(5, 3)


def unaligned(array: np.ndarray) -> np.ndarray:
    return np.frombuffer(bytearray(b"\0" + array.tobytes()), array.dtype, offset=1).reshape(
        array.shape
    )


@pytest.mark.parametrize(
    "dress",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        unaligned,
        memoryview,
        lambda it: it.astype(np.int16),
        lambda it: it.astype(np.float16),
        lambda it: it.astype(">f4"),
        lambda it: it[::-1].copy()[::-1],
        lambda it: np.repeat(it, 2, axis=1)[:, ::2],
        lambda it: cavalcade.affine(it),
        lambda it: [np.vstack([matrix, (0, 0, 0, 1)]) for matrix in cavalcade.affine(it)],
    ],
)
def test_positions_come_in_any_type_and_order(
    crowd: Crowd, people: Handles, dress: Callable[[np.ndarray], Any]
) -> None:
    crowd.set_placement(people, dress(POSITIONS))
    assert_array_equal(crowd.placement(people), cavalcade.affine(POSITIONS))


@pytest.mark.parametrize(
    "dress",
    [
        list,
        np.ndarray.tolist,
        lambda it: dict(enumerate(it)).values(),
        lambda it: it.astype(">i4"),
        lambda it: [int(it[0]), *it[1:]],
    ],
)
def test_handles_come_as_any_integers(
    crowd: Crowd, people: Handles, dress: Callable[[Handles], Any]
) -> None:
    assert crowd.placement(dress(people[::-1]))[:, 0, 3].tolist() == [4, 3, 2, 1, 0]


def test_results_have_the_shape_of_the_handles(crowd: Crowd, body: Character) -> None:
    one = crowd.spawn(body, (1, 2, 3))
    grid = crowd.spawn(body, cavalcade.affine(np.zeros((2, 4, 3))))
    assert isinstance(one, np.uint64)
    assert crowd.bone(one, "Head").shape == (3, 4)
    crowd.play(grid, "Walk", start=[[0.1], [0.2]])
    assert crowd.bones(grid).shape == (2, 4, len(body.bones), 3, 4)
    assert [crowd.playing(it)[0][1] for it in grid[:, 3]] == [0.1, 0.2]


def test_nobody_is_no_error(crowd: Crowd, body: Character) -> None:
    assert crowd.spawn(body, np.zeros((0, 3))).shape == crowd.spawn(body, []).shape == (0,)
    crowd.play([], "Walk")
    crowd.walk_to([], [], 0.1)
    crowd.plant_feet(lambda _: pytest.fail("there is nothing to ask"))
    crowd.despawn(np.array([]))
    assert crowd.palettes().shape == (0, 3, 4)
    assert crowd.bones(out=np.zeros((0, 7, 3, 4))).shape == (0, 7, 3, 4)
    assert len(crowd.vertices()) == len(crowd.events()) == 0


def test_a_matrix_acts_on_columns(crowd: Crowd, body: Character) -> None:
    turned = cavalcade.affine((5, 0, 0), yaw=np.pi / 2, scale=2)
    assert_allclose(turned @ (0, 0, 1, 1), (7, 0, 0), atol=1e-12)
    assert_allclose(cavalcade.affine(yaw=np.pi / 2, up="z") @ (1, 0, 0, 1), (0, 1, 0), atol=1e-12)
    here, there = crowd.spawn(body), crowd.spawn(body, turned)
    hand = crowd.bone(here, "Hand.L")[:, 3]
    assert_allclose(crowd.bone(there, "Hand.L")[:, 3], turned @ (*hand, 1), atol=1e-6)


@pytest.mark.parametrize(
    ("positions", "kind", "message"),
    [
        (np.zeros((5, 2)), InvalidArgumentError, r"positions .*\(5, 3\) or \(3,\).*\(5, 2\)"),
        (np.zeros((4, 3)), InvalidArgumentError, r"positions .*\(5, 3\) or \(3,\).*\(4, 3\)"),
        (np.zeros((5, 1)), InvalidArgumentError, r"positions .*\(5, 3\)"),
        (1.0, InvalidArgumentError, r"positions .*\(5, 3\)"),
        ([[0, 0, 0], [0]], InvalidArgumentError, r"positions .*\(5, 3\)"),
        ("here", TypeError, r"positions .*\(5, 3\).*not str"),
        (None, TypeError, r"positions .*not NoneType"),
        (np.zeros((5, 3), complex), TypeError, r"positions .*complex128"),
        (POSITIONS * [[1], [1], [1], [1], [np.nan]], InvalidArgumentError, "entry 4: .*position"),
        (POSITIONS * 1e300, InvalidArgumentError, "entry 0: .*position"),
    ],
)
def test_bad_positions_are_named_with_the_shape_wanted(
    crowd: Crowd, people: Handles, positions: object, kind: type[Exception], message: str
) -> None:
    before = crowd.checksum()
    with pytest.raises(kind, match=message):
        crowd.walk_to(people, positions, 0.1)
    assert crowd.checksum() == before


def test_a_transposed_matrix_is_refused(crowd: Crowd, body: Character) -> None:
    matrix = np.eye(4)
    matrix[3, :3] = (1, 2, 3)
    with pytest.raises(InvalidArgumentError, match=r"placements .*transposed"):
        crowd.spawn(body, matrix)
    with pytest.raises(InvalidArgumentError, match=r"placements .*\(n, 3, 4\).*\(1, 4, 3\)"):
        crowd.spawn(body, [matrix[:, :3]])


@pytest.mark.parametrize("handles", [[1.0], [True], np.ones(5, bool), "1", None, {1: 2}, [2**70]])
def test_only_integers_are_handles(crowd: Crowd, people: Handles, handles: object) -> None:
    with pytest.raises(TypeError, match="instances must be a handle"):
        crowd.despawn(handles)
    assert len(crowd) == len(people)


@pytest.mark.parametrize("handle", [0, -1, 6, 2**40])
def test_a_number_that_is_no_handle_is_named(crowd: Crowd, people: Handles, handle: int) -> None:
    assert handle not in crowd
    with pytest.raises(StaleInstanceError, match=rf"instances\[1\] is {handle},"):
        crowd.despawn([int(people[0]), handle])
    assert people[0] in crowd
    with pytest.raises(TypeError, match="one handle"):
        assert people in crowd


@pytest.mark.parametrize("method", ["palettes", "bones", "vertices", "placement", "tight_bounds"])
@pytest.mark.parametrize(
    "dress",
    [np.copy, np.asfortranarray, unaligned, lambda it: it[::-1], lambda it: it.astype(">f8")],
)
def test_out_is_filled_and_returned(
    crowd: Crowd, people: Handles, method: str, dress: Callable[[np.ndarray], np.ndarray]
) -> None:
    want = getattr(crowd, method)(people)
    out = dress(np.full_like(want, np.nan))
    assert getattr(crowd, method)(people, out=out) is out
    assert_array_equal(out, want)


def test_palettes_may_have_an_axis_for_instances(
    crowd: Crowd, people: Handles, body: Character
) -> None:
    out = crowd.palettes(out=np.zeros((len(people), body.palette_len, 3, 4), np.float32))
    assert_array_equal(out.reshape(-1, 3, 4), crowd.palettes())


@pytest.mark.parametrize(
    ("out", "kind", "message"),
    [
        (np.zeros((4, 3, 4), np.float32), InvalidArgumentError, r"out .*\(5, 3, 4\), not \(4,"),
        (np.zeros((5, 4, 3), np.float32), InvalidArgumentError, r"out .*\(5, 3, 4\)"),
        (np.zeros((5, 3, 4), np.int32), TypeError, "out .*floats.*int32"),
        (np.broadcast_to(np.float32(0), (5, 3, 4)), InvalidArgumentError, "out is read-only"),
        ([0.0] * 60, TypeError, "out .*not list"),
    ],
)
def test_a_bad_out_is_named_and_left_alone(
    crowd: Crowd, people: Handles, out: object, kind: type[Exception], message: str
) -> None:
    with pytest.raises(kind, match=message):
        crowd.bone(people, "Head", out=out)
    assert not np.any(out)
