"""The result types of `Crowd.draw_list`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cavalcade._native import Character

INSTANCE_DATA = np.dtype([("placement", np.float32, (3, 4)), ("palette_start", np.uint32)])


class Batch(NamedTuple):
    """The instances from `start` up to `end` of a `DrawList`, which have one character and LOD.

    With `Mesh.lod_indices` of one of the character's meshes, a batch makes one instanced draw.
    """

    character: Character
    lod: int
    start: int
    end: int


class DrawList(NamedTuple):
    """All that a renderer needs to draw one view of a crowd.

    One joint moves a vertex to `placement @ palettes[palette_start + joint] @ position`.

    Attributes:
        palettes: Skinning matrices of shape (m, 3, 4). Instances may share them.
        instance_data: A structured array of 52 bytes for each instance, with its `placement` of
            shape (3, 4) and its `palette_start`.
        instances: Each instance's handle, in the same order.
        batches: The draws, in order.

    >>> import cavalcade
    >>> crowd = cavalcade.Crowd()
    >>> herd = crowd.spawn(cavalcade.sample("horse").bake(lods=True), [(0, 0, -90), (0, 0, 90)])
    >>> looking_along_minus_z = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0.1], [0, 0, -1, 0]]
    >>> drawn = crowd.draw_list(camera=looking_along_minus_z, compact=True)
    >>> [(batch.lod, batch.start, batch.end) for batch in drawn.batches]
    [(4, 0, 1)]
    """

    palettes: NDArray[np.floating[Any]]
    instance_data: NDArray[np.void]
    instances: NDArray[np.uint64]
    batches: list[Batch]
