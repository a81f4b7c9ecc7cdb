"""From a PedPy trajectory to a GIF of walking people. It needs `pip install pedpy`.

usage: trajectory.py FILE OUTPUT.gif [FPS UNIT]

Give FPS and UNIT, such as `16 centimeter`, if the file does not state its frame rate and unit.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pedpy

import cavalcade

file, output, *unsaid = sys.argv[1:]
fps, unit = (float(unsaid[0]), pedpy.TrajectoryUnit[unsaid[1].upper()]) if unsaid else (None, None)
paths = pedpy.load_trajectory(trajectory_file=Path(file), default_frame_rate=fps, default_unit=unit)

armature, clips = cavalcade.sample("pedestrian"), ["Idle", "Walk", "Run"]
armature.make_gait(clips)
bodies = [person.bake() for person in armature.variations(12)]
kinds = [(body, cavalcade.Gait(body, clips), cavalcade.Legs(body)) for body in bodies]
random = np.random.default_rng(1)


def frames(crowd: cavalcade.Crowd, people: dict[int, np.uint64]) -> Iterator[cavalcade.Crowd]:
    for _, rows in paths.data.groupby("frame"):
        crowd.despawn([people.pop(gone) for gone in people.keys() - set(rows.id)])
        for new in set(rows.id) - people.keys():
            body, gait, legs = kinds[new % len(kinds)]
            people[new] = crowd.spawn(body)
            crowd.set_color(people[new], random.uniform(0.1, 0.9, 3), mesh="Shirt")
            crowd.play(people[new], gait, start=0.38 * new)  # Out of step with the others.
            crowd.set_legs(people[new], legs)
        floor = np.column_stack([rows.x, np.zeros(len(rows)), -rows.y])  # The body has y up.
        crowd.walk_to([people[each] for each in rows.id], floor, 1 / paths.frame_rate)
        crowd.advance(1 / paths.frame_rate)
        crowd.plant_feet()
        yield crowd


cavalcade.write_gif(output, frames(cavalcade.Crowd(), {}), fps=paths.frame_rate)
