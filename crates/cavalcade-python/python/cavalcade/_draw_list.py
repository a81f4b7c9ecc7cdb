"""What a renderer gets from `Crowd.draw_list` and `Mesh.morph_targets`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cavalcade._native import Character

INSTANCE_DATA = np.dtype([("placement", np.float32, (3, 4)), ("palette_start", np.uint32)])


class Batch(NamedTuple):
    """The instances from `start` up to `end` of a `DrawList`, which have one character and LOD.

    With `Mesh.lod_indices` of one of the character's meshes, a batch makes one instanced draw.
    `morph_weights` is its part of the list's, in which each of its instances in turn has
    `Character.morph_weight_count`. It is empty if their morphs are left out.
    """

    character: Character
    lod: int
    start: int
    end: int
    morph_weights: slice


class DrawList(NamedTuple):
    """All that a renderer needs to draw one view of a crowd.

    One joint moves a vertex to `placement @ palettes[palette_start + joint] @ position`.

    Attributes:
        palettes: Skinning matrices of shape (m, 3, 4). Instances may share them.
        instance_data: A structured array of 52 bytes for each instance, with its `placement` of
            shape (3, 4) and its `palette_start`.
        instances: Each instance's handle, in the same order.
        batches: The draws, in order.
        morph_weights: The weights of the `MorphTarget`s of all the batches.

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
    morph_weights: NDArray[np.float32]


class MorphTarget(NamedTuple):
    """Offsets for some vertices of a `Mesh`, which a weight scales before skinning.

    The mesh's positions have the target at its default weight already. So it adds
    `(weights[weight_index] - default_weight) * position_offsets` to `positions[vertices]`.

    Attributes:
        name: The float channel that the target follows.
        weight_index: Which of an instance's morph weights is this target's.
        default_weight: The weight in the rest pose, which is mostly 0.
        vertices: The indices of the vertices that it moves, of shape (m,).
        position_offsets: What a weight of 1 adds to their positions, of shape (m, 3).
        normal_offsets: The same for their normals, or None.

    >>> import cavalcade
    >>> skin = cavalcade.sample("pedestrian").bake().meshes[0]
    >>> [target.name for target in skin.morph_targets]
    ['Blink', 'JawOpen', 'Smile']
    """

    name: str
    weight_index: int
    default_weight: float
    vertices: NDArray[np.uint32]
    position_offsets: NDArray[np.float32]
    normal_offsets: NDArray[np.float32] | None
