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

armature, clips = cavalcade.sample("rider"), ["Idle", "Walk", "Run"]
armature.make_gait(clips)
body = armature.bake()
gait, legs = cavalcade.Gait(body, clips), cavalcade.Legs(body)


def frames(crowd: cavalcade.Crowd, people: dict[int, np.uint64]) -> Iterator[cavalcade.Crowd]:
    for _, rows in paths.data.groupby("frame"):
        crowd.despawn([people.pop(gone) for gone in people.keys() - set(rows.id)])
        for new in set(rows.id) - people.keys():
            people[new] = crowd.spawn(body)
            crowd.play(people[new], gait, start=0.38 * new)  # Out of step with the others.
            crowd.set_legs(people[new], legs)
        floor = np.column_stack([rows.x, np.zeros(len(rows)), -rows.y])  # The body has y up.
        crowd.walk_to([people[each] for each in rows.id], floor, 1 / paths.frame_rate)
        crowd.advance(1 / paths.frame_rate)
        crowd.plant_feet()
        yield crowd


cavalcade.write_gif(output, frames(cavalcade.Crowd(), {}), fps=paths.frame_rate)
