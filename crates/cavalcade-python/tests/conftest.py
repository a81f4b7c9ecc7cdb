import os
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import cavalcade

GAIT = ["Idle", "Walk", "Run"]
PACKAGE = Path(__file__).parents[1]
ROOT = PACKAGE.parents[1]

Handles = NDArray[np.uint64]


@pytest.fixture(scope="session")
def body() -> cavalcade.Character:
    armature = cavalcade.sample("rider")
    armature.make_gait(GAIT)
    armature.mark_footsteps("Walk")
    return armature.bake(detail_levels=[["Fingers.L"]])


@pytest.fixture(scope="session")
def horse() -> cavalcade.Character:
    return cavalcade.sample("horse").bake()


@pytest.fixture(scope="session")
def gait(body: cavalcade.Character) -> cavalcade.Gait:
    return cavalcade.Gait(body, GAIT)


@pytest.fixture
def crowd() -> cavalcade.Crowd:
    return cavalcade.Crowd()


@pytest.fixture
def people(crowd: cavalcade.Crowd, body: cavalcade.Character, gait: cavalcade.Gait) -> Handles:
    """Five walkers abreast, out of step."""
    people = crowd.spawn(body, [(x, 0, 0) for x in range(5)])
    crowd.play(people, gait, pace=1.2, start=np.linspace(0, 0.8, 5))
    return people


@pytest.fixture
def corpus() -> Path:
    folder = os.environ.get("CAVALCADE_CORPUS")
    if not folder:
        pytest.skip("CAVALCADE_CORPUS does not name the corpus")
    return Path(folder)
