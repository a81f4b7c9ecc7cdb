"""The result type of `Replay.seek`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class People(NamedTuple):
    """Who is present in a `Replay`: their ids, their handles, and their speeds in m/s.

    A person gets a new handle when they come back, or the replay starts afresh.

    >>> import cavalcade
    >>> body = cavalcade.sample("pedestrian")
    >>> reports = body.make_gait(["Idle", "Walk"])
    >>> gait = cavalcade.Gait(body.bake(), ["Idle", "Walk"])
    >>> replay = cavalcade.Replay([7, 7], [0, 2], [(0, 0), (3, 0)], [gait])
    >>> crowd, recording = cavalcade.Crowd(origin=replay.origin), cavalcade.Recording()
    >>> for time in [0, 0.5, 1]:
    ...     people = replay.seek(crowd, time)
    ...     recording.add(crowd, time)
    >>> people.ids.tolist(), people.speeds.round(1).tolist(), recording.to_glb()[:4]
    ([7], [1.5], b'glTF')
    """

    ids: NDArray[np.int64]
    instances: NDArray[np.uint64]
    speeds: NDArray[np.float64]
