"""Pickles, bytes, threads and forks."""

import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cavalcade
from cavalcade import Character, Crowd, Gait
from conftest import ROOT, Handles


def test_a_pickled_crowd_goes_on_with_the_same_bits(
    crowd: Crowd, people: Handles, body: Character, horse: Character, gait: Gait
) -> None:
    parts = gait, cavalcade.Legs(body, locks=False), cavalcade.Gaze(body, "Head", limits=(1, 0.5))
    crowd.mount(people[0], crowd.spawn(horse), "Saddle")
    crowd.play(people, "Run", fade=1)
    crowd.advance(0.3)
    twins = [(crowd, parts), pickle.loads(pickle.dumps((crowd, parts)))]
    for each, (gait, legs, gaze) in twins:
        each.play(people, gait, pace=2, fade=0.5)
        each.set_legs(people, legs)
        each.look_at(people, gaze, (9, 9, 0))
        each.advance(0.2)
        each.plant_feet()
    assert twins[1][0].checksum() == crowd.checksum()
    assert_array_equal(twins[1][0].vertices(people), crowd.vertices(people))


def test_masks_limbs_characters_and_errors_pickle(body: Character) -> None:
    error = cavalcade.NoCycleError("none")
    for item in [body, cavalcade.Mask(body, {"Spine": 0.5}), cavalcade.Limb(body, "Hand.L"), error]:
        assert repr(pickle.loads(pickle.dumps(item, protocol=0))) == repr(item)
    assert {body: 1}[pickle.loads(pickle.dumps(body))] == 1


def test_what_rust_stored_opens() -> None:
    folder = ROOT / "tests/stored/version-1"
    characters = [Character.from_bytes(file.read_bytes()) for file in folder.glob("*.baked")]
    stored = (folder / "battle.crowd").read_bytes()
    crowd = Crowd.from_bytes(memoryview(stored), characters)
    assert len(crowd) > 0
    assert Crowd.from_bytes(crowd.to_bytes(), characters).checksum() == crowd.checksum()
    with pytest.raises(cavalcade.WrongCharacterError):
        Crowd.from_bytes(stored, [])
    with pytest.raises(cavalcade.MalformedError, match="cut short"):
        Crowd.from_bytes(stored[:-1], characters)


def test_a_save_loads_by_name_after_its_character_is_edited() -> None:
    armature, crowd = cavalcade.sample("rider"), Crowd()
    armature.name = "knight"
    walker = crowd.spawn(armature.bake())
    crowd.play(walker, "Walk", loop=True, start=0.1)
    saved = crowd.to_bytes()
    armature.add_marker("Walk", "cheer", 0.25)
    edited = armature.bake()

    with pytest.raises(cavalcade.WrongCharacterError, match="`by_name=True`"):
        Crowd.from_bytes(saved, [edited])
    loaded = Crowd.from_bytes(saved, [edited], by_name=True)
    assert loaded.character(walker) == edited
    assert edited.name == "knight"
    loaded.advance(0.2)
    (event,) = loaded.events()
    assert (event["marker"], event["time"]) == ("cheer", pytest.approx(0.15))


def throng(body: Character, count: int = 20_000) -> Crowd:
    """Large enough to use every thread."""
    crowd = Crowd()
    crowd.play(crowd.spawn(body, np.zeros((count, 3))), "Walk", start=np.linspace(0, 1, count))
    return crowd


def posed_later(crowd: Crowd) -> bytes:
    crowd.advance(0.1)
    return crowd.palettes()[::997].tobytes()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_does_not_wait_for_its_parents_threads(body: Character) -> None:
    want = posed_later(throng(body))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(posed_later, [throng(body)]).get(timeout=120) == want


def test_threads_that_share_a_crowd_take_turns(body: Character) -> None:
    crowd, want = throng(body, 500), throng(body, 500)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(posed_later, [crowd] * 40))
    for _ in range(40):
        want.advance(0.1)
    assert crowd.checksum() == want.checksum()


@pytest.mark.parametrize("method", ["palettes", "bones", "vertices"])
def test_out_is_written_in_place_while_python_goes_on(body: Character, method: str) -> None:
    """Another thread can only see an array half written if the GIL was released for that."""
    crowd = throng(body, 2000)
    out = getattr(crowd, method)()
    flat = out.reshape(-1)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for _ in range(200):
            flat[:] = np.nan
            poser = threading.Thread(target=getattr(crowd, method), kwargs={"out": out})
            poser.start()
            is_half_written = False
            while poser.is_alive() and not is_half_written:
                is_half_written = not np.isnan(flat[0]) and np.isnan(flat[-1])
            poser.join()
            if is_half_written:
                break
    finally:
        sys.setswitchinterval(interval)
    assert is_half_written
