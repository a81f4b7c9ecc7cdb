"""The result types of `Crowd.local_pose` and `Crowd.bone_states`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class LocalPose(NamedTuple):
    """Each of b bones in its parent's space, with shapes (n, b, 3), (n, b, 4) and (n, b, 3).

    >>> import cavalcade
    >>> crowd = cavalcade.Crowd()
    >>> crowd.local_pose(crowd.spawn(cavalcade.sample("horse").bake())).rotations.shape
    (33, 4)
    """

    translations: NDArray[np.float32]
    rotations: NDArray[np.float32]
    scales: NDArray[np.float32]


class BoneStates(NamedTuple):
    """Each of b bones in world space, with shapes (n, b, 3, 4), (n, b, 3) and (n, b, 3).

    An angular velocity is an axis, whose length is in radians per second.

    >>> import cavalcade
    >>> crowd = cavalcade.Crowd()
    >>> steed = crowd.spawn(cavalcade.sample("horse").bake())
    >>> crowd.set_ragdoll(steed, crowd.bone_states(steed).matrices)
    """

    matrices: NDArray[np.float32]
    velocities: NDArray[np.float32]
    angular_velocities: NDArray[np.float32]
