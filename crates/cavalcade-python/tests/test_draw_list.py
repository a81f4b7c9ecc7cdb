import numpy as np
import pytest

import cavalcade
from conftest import Handles

# At z = 20, looking along -Z.
CAMERA = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0.1], [0, 0, -1, 20]])


def placed(drawn: cavalcade.DrawList, position: int, joints: int) -> np.ndarray:
    placement, start = drawn.instance_data[position]
    palette = drawn.palettes[start : start + joints].astype(np.float32)
    world = placement[:, :3] @ palette
    world[..., 3] += placement[:, 3]
    return world


@pytest.mark.parametrize("compact", [False, True])
def test_a_draw_list_gives_the_same_world_matrices(
    crowd: cavalcade.Crowd, people: Handles, compact: bool
) -> None:
    drawn = crowd.draw_list(compact=compact, ahead=0.1)
    assert drawn.palettes.itemsize == (2 if compact else 4)
    assert drawn.instance_data.itemsize == 52
    assert drawn.instances.tolist() == people.tolist()
    for position, person in enumerate(people):
        want = crowd.palettes(person, ahead=0.1)
        assert np.allclose(placed(drawn, position, len(want)), want, atol=1e-3)


def test_a_camera_culls_and_batches_by_lod(crowd: cavalcade.Crowd) -> None:
    horse = cavalcade.sample("horse").bake(lods=True)
    herd = crowd.spawn(horse, [(0, 0, -500), (0, 0, 90), (0, 0, 17), (5, 0, -500)])
    drawn = crowd.draw_list(camera=CAMERA)
    assert drawn.instances.tolist() == herd[[2, 0, 3]].tolist()
    assert [batch[:4] for batch in drawn.batches] == [(horse, 0, 0, 1), (horse, 6, 1, 3)]
    assert drawn.instance_data["palette_start"][1] == drawn.instance_data["palette_start"][2]
    assert len(horse.meshes[0].lod_indices(6)) < len(horse.meshes[0].indices)

    light = np.diag([1e-3, 1e-3, 1e-3, 1])
    shadow = crowd.draw_list(camera=light, lods_from=CAMERA)
    assert [batch.lod for batch in shadow.batches] == [0, 4, 6]
    assert len(crowd.draw_list([], camera=CAMERA, compact=True).palettes) == 0


@pytest.mark.parametrize(
    ("camera", "cause"),
    [(np.zeros((4, 4)), "no inverse"), (CAMERA * np.nan, "not finite"), (np.eye(3), "4, 4")],
)
def test_a_bad_camera_is_refused(crowd: cavalcade.Crowd, camera: np.ndarray, cause: str) -> None:
    with pytest.raises(cavalcade.InvalidArgumentError, match=cause):
        crowd.draw_list(camera=camera)


def test_several_bones_of_mixed_characters_have_the_bits_of_single_queries(
    crowd: cavalcade.Crowd, people: Handles, horse: cavalcade.Character
) -> None:
    everyone = np.concatenate([people[:3], crowd.spawn(horse, [(9, 0, 0)]), people[3:]])
    found = crowd.bone(everyone, ["Head", "Hips"])
    want = [[crowd.bone(it, name) for name in ["Head", "Hips"]] for it in everyone]
    assert np.array_equal(found, want)
