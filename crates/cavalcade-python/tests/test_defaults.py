"""With no option given, the result is right and the interpreter survives."""

import signal
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

import cavalcade

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def run(program: str) -> str:
    """Run a program that may cap its own memory, and return what it prints."""
    prelude = """
        import resource, numpy as np, cavalcade
        def kilobytes(field):
            lines = open("/proc/self/status").read().splitlines()
            return int(next(line for line in lines if line.startswith(field)).split()[1])
        body, crowd = cavalcade.sample("rider").bake(), cavalcade.Crowd()
    """
    source = textwrap.dedent(prelude) + textwrap.dedent(program)
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_warning_has_a_class_and_stays_with_its_armature(tmp_path: Path) -> None:
    path = tmp_path / "jump.bvh"
    path.write_text(
        "HIERARCHY ROOT Hips { OFFSET 0 9 0 CHANNELS 1 Yposition }\n"
        "MOTION Frames: 1 Frame Time: 1\n4"
    )
    with pytest.warns(cavalcade.AmbiguousWarning, match=r'jump\.bvh.*bvh_positions="add"') as seen:
        armature = cavalcade.load(path)
    assert seen[0].filename == __file__
    assert [type(warning) for warning in armature.warnings] == [cavalcade.AmbiguousWarning]


def test_make_loop_has_the_librarys_options_and_report() -> None:
    report = cavalcade.sample("rider").make_loop("Walk")
    assert (report.drift, report.flattened, report.rise) == pytest.approx((0, 0, 0), abs=1e-6)
    assert not report.added_frame
    assert not report.is_in_place
    assert report.velocity == pytest.approx((0, 0, 1.4), abs=0.01)
    turning = cavalcade.sample("rider").make_loop("Walk", hips="Hips", up="y", turn=0.1)
    assert turning.turn == pytest.approx(0.1)


def test_one_argument_stands_a_body_up_in_a_world_with_z_up(
    crowd: cavalcade.Crowd, body: cavalcade.Character, horse: cavalcade.Character
) -> None:
    steed, rider = crowd.spawn(horse, (1, 2, 0), up="z"), crowd.spawn(body, up="z")
    head = crowd.bone(rider, "Head")[:, 3]
    assert head[2] > 1.4
    crowd.mount(rider, steed, "Saddle")
    crowd.dismount_upright(rider)
    np.testing.assert_allclose(crowd.placement(rider)[:, 1], (0, 0, 1), atol=1e-6)
    crowd.set_placement(rider, cavalcade.affine((5, 0, 0), up="z"), up="z")
    np.testing.assert_allclose(crowd.bone(rider, "Head")[:, 3] - head, (5, 0, 0), atol=1e-5)
    told, untold = (cavalcade.Shot(size=(48, 32), up=up) for up in ("z", None))
    np.testing.assert_array_equal(cavalcade.draw(crowd, told), cavalcade.draw(crowd, untold))


def test_feet_are_planted_on_each_ones_own_floor(
    crowd: cavalcade.Crowd, body: cavalcade.Character
) -> None:
    people = crowd.spawn(body, [(0, 0, 0), (0, 0.6, 0)])
    crowd.set_legs(people, cavalcade.Legs(body))
    crowd.plant_feet()
    below, above = crowd.bone(people, "Foot.L")[:, 1, 3]
    assert above - below == pytest.approx(0.6, abs=1e-4)


def test_a_fixed_cameras_floor_does_not_depend_on_those_out_of_sight(
    crowd: cavalcade.Crowd, body: cavalcade.Character
) -> None:
    shot = cavalcade.Shot(size=(48, 32), eye=(0, 2, 5))
    empty = cavalcade.draw(crowd, shot)
    crowd.spawn(body, [(0, 0, 60), (3, -1, 70)])
    np.testing.assert_array_equal(cavalcade.draw(crowd, shot), empty)


def test_bones_and_vertices_are_the_same_in_every_chunk(
    crowd: cavalcade.Crowd, body: cavalcade.Character
) -> None:
    people = crowd.spawn(body, [(x % 7, 0, 0) for x in range(6001)])
    crowd.play(people, "Walk", start=np.linspace(0, 1, len(people)))
    for pose in (crowd.bones, crowd.vertices):
        np.testing.assert_array_equal(pose()[::1000], pose(people[::1000]))


@linux_only
def test_bones_take_little_more_memory_than_their_result() -> None:
    share = run("""
        crowd.spawn(body, np.zeros((200_000, 3)))
        before = kilobytes("VmRSS")
        size = crowd.bones().nbytes / 1024
        print((kilobytes("VmHWM") - before) / size)
    """)
    assert float(share) < 1.2


@linux_only
@pytest.mark.parametrize(
    "call", ["bones()", "vertices(people[:30_000])", "spawn(body, places)", "copy()", "palettes()"]
)
def test_a_call_past_a_memory_cap_raises_and_changes_nothing(call: str) -> None:
    outcomes = run(f"""
        places = np.zeros((300_000, 3))
        people = crowd.spawn(body, places)
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        for spare in range(4, 500, 16):
            count = len(crowd)
            cap = kilobytes("VmSize") * 1024 + (spare << 20)
            resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
            try:
                crowd.{call}
                print("done")
                break
            except MemoryError:
                assert len(crowd) == count
                print("refused")
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
    """)
    assert outcomes.startswith("refused")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no timer signal")
def test_ctrl_c_stops_a_long_call_and_changes_nothing(body: cavalcade.Character) -> None:
    library, target = cavalcade.sample("rider"), cavalcade.sample("rider")
    for number in range(7):
        library.retarget(library, prefix=str(number))
    crowd = cavalcade.Crowd()
    crowd.spawn(body, np.zeros((300, 3)))
    clips = target.clips
    calls: list[Callable[[], object]] = [
        lambda: target.retarget(library, prefix="more"),
        library.bake,
        lambda: cavalcade.draw(crowd, cavalcade.Shot(size=(2048, 2048))),
    ]
    former = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for call in calls:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            with pytest.raises(KeyboardInterrupt):
                call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, former)
    assert target.clips == clips
