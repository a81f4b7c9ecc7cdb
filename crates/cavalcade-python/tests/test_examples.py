"""The examples and the README, run as a user would."""

import doctest
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cavalcade
from conftest import PACKAGE
from test_pictures import frames_of, livery, skin

EXAMPLES = PACKAGE / "examples"


def run(*arguments: object, **environment: str) -> None:
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, timeout=900, env=os.environ | environment)


def test_the_docstring_is_true() -> None:
    outcome = doctest.testmod(cavalcade)
    assert outcome.attempted > 0
    assert outcome.failed == 0


def test_the_readmes_own_body_walks_up_stairs(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, corpus: Path
) -> None:
    monkeypatch.chdir(tmp_path)
    Path("body.glb").symlink_to(PACKAGE.parents[1] / "data/rider.glb")
    Path("walk.bvh").symlink_to(corpus / "bvh/cmu_12_01_walk.bvh")
    Path("run.bvh").symlink_to(corpus / "rigs/cmu_02_03_run.bvh")
    stairs = [[(0, 0.17 * np.floor(z / 0.3), z)] for z in np.arange(0, 3, 0.04)]
    names = {"cavalcade": cavalcade, "np": np, "first_positions": stairs[0], "simulation": stairs}
    exec((PACKAGE / "README.md").read_text().split("```python")[2].split("```")[0], names)
    assert names["crowd"].bone(names["people"], "Foot.L")[0, 1, 3] > 1.2


def test_the_readmes_rays_fell_two_men() -> None:
    names = {"cavalcade": cavalcade}
    exec((PACKAGE / "README.md").read_text().split("```python")[3].split("```")[0], names)
    assert np.flatnonzero(names["crowd"].state(names["men"])).tolist() == [3, 12]


def test_the_readmes_people_differ() -> None:
    names = {"cavalcade": cavalcade, "np": np}
    exec((PACKAGE / "README.md").read_text().split("```python")[4].split("```")[0], names)
    assert len(np.unique(names["crowd"].bone(names["people"], "Head")[:, 1, 3].round(3))) == 10
    assert skin(names["pixels"]).any()


def test_jupedsims_agents_walk_until_they_leave(tmp_path: Path) -> None:
    counts, clips = [], set()
    frames = runpy.run_path(str(EXAMPLES / "live_jupedsim.py"))["frames"]
    for _, crowd in zip(range(1000), frames(), strict=False):
        counts.append(len(crowd))
        clips |= {clip for person in crowd.instances for clip, _, _ in crowd.playing(person)}
    assert (counts[0], counts[-1]) == (18, 0)
    assert "Walk" in clips
    cavalcade.write_gif(tmp_path / "live.gif", frames(), seconds=0.2)
    assert livery(frames_of(tmp_path / "live.gif")[-1][0]).any()


def test_rays_arrays_equal_one_processs_to_the_bit(tmp_path: Path) -> None:
    options = ["--people", 300, "--seconds", 4, "--range-ticks", 17]
    # A Ray of its own, on the loopback address alone.
    local = {"RAY_ADDRESS": "local", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    run(EXAMPLES / "ray_city.py", tmp_path, *options, RAY_USAGE_STATS_ENABLED="0", **local)
    shared = [np.load(file) for file in sorted(tmp_path.iterdir())]
    example = runpy.run_path(str(EXAMPLES / "ray_city.py"))
    alone = example["pose"](example["city"](300), range(120))
    assert len(shared) == 8
    assert np.concatenate(shared).tobytes() == alone.tobytes()
    assert (alone[0] != alone[-1]).any()
