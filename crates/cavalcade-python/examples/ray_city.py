"""Poses a long simulation of a city on Ray, for training data. It needs `pip install ray`.

Advancing a crowd is cheap and posing it is not. So this process only advances, and hands a pickled
crowd to a task at the start of each range of time. Each range becomes a file of joint positions,
of shape (ticks, people, bones, 3).
"""

import argparse
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import ray
from numpy.typing import NDArray
from tqdm.auto import tqdm

import cavalcade

TICKS_A_SECOND = 30

Joints = NDArray[np.float32]


def city(count: int) -> cavalcade.Crowd:
    """People all over a square kilometre, each walking their own way."""
    armature, clips = cavalcade.sample("pedestrian"), ["Idle", "Walk", "Run"]
    armature.make_gait(clips)
    body = armature.bake()

    random = np.random.default_rng(1)
    places = random.uniform(-500, 500, (count, 3)) * (1, 0, 1)
    crowd = cavalcade.Crowd()
    people = crowd.spawn(body, cavalcade.affine(places, yaw=random.uniform(0, 2 * np.pi, count)))
    crowd.play(people, cavalcade.Gait(body, clips), random_phase=True)
    crowd.set_follows_root_motion(people)
    crowd.set_legs(people, cavalcade.Legs(body))
    return crowd


def simulate(crowd: cavalcade.Crowd, tick: int) -> None:
    """One tick. It depends only on the crowd and the tick, so any process can run it."""
    if tick % TICKS_A_SECOND == 0:
        paces = np.random.default_rng(tick).uniform(0, 3, len(crowd))
        crowd.set_pace(crowd.instances, paces, seconds=1)
    crowd.advance(1 / TICKS_A_SECOND)
    crowd.plant_feet()


def pose(crowd: cavalcade.Crowd, ticks: range) -> Joints:
    bones = crowd.bones()
    joints = np.empty((len(ticks), *bones.shape[:-1]), np.float32)
    for row, tick in enumerate(ticks):
        simulate(crowd, tick)
        joints[row] = crowd.bones(out=bones)[..., 3]
    return joints


def pose_on_ray(crowd: cavalcade.Crowd, ranges: list[range]) -> Iterator[Joints]:
    """Gives each range's joints in order, with only a few ranges in memory at once."""
    # Ray gives each task one core.
    task = ray.remote(pose).options(runtime_env={"env_vars": {"RAYON_NUM_THREADS": "1"}})
    max_waiting = 2 * ray.cluster_resources()["CPU"]
    waiting: deque[ray.ObjectRef[Joints]] = deque()
    for ticks in ranges:
        waiting.append(task.remote(crowd, ticks))  # This pickles the crowd as it is now.
        for tick in ticks:
            simulate(crowd, tick)
        if len(waiting) > max_waiting:
            yield ray.get(waiting.popleft())
    for result in waiting:
        yield ray.get(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--people", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--range-ticks", type=int, default=100)
    options = parser.parse_args()

    ticks, length = range(options.seconds * TICKS_A_SECOND), options.range_ticks
    ranges = [ticks[first : first + length] for first in ticks[::length]]
    options.folder.mkdir(parents=True, exist_ok=True)
    ray.init(include_dashboard=False)  # RAY_ADDRESS names a cluster.
    results = pose_on_ray(city(options.people), ranges)
    for ticks, joints in zip(tqdm(ranges, disable=None), results, strict=True):
        np.save(options.folder / f"{ticks.start:09}.npy", joints)


if __name__ == "__main__":
    main()
