"""Placement matrices from positions, yaw angles and scales."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavalcade._errors import InvalidArgumentError

_AXES = ("x", "y", "z")


def affine(
    positions: ArrayLike = (0.0, 0.0, 0.0),
    *,
    yaw: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    up: Literal["x", "y", "z"] = "y",
) -> NDArray[np.float64]:
    """Return matrices of shape (n, 3, 4), for placements and offsets. Arguments are broadcast.

    Args:
        positions: The translations, of shape (n, 3).
        yaw: The rotation about the up axis in radians, anticlockwise when seen from above.
        scale: The uniform scale, such as 0.01 to convert a body in centimetres to metres.
        up: The axis that `yaw` rotates about.
    """
    if up not in _AXES:
        raise InvalidArgumentError(f'up must be "x", "y" or "z", not {up!r}')
    positions = np.asarray(positions, dtype=np.float64)
    yaw = np.asarray(yaw, dtype=np.float64)
    scale = np.asarray(scale, dtype=np.float64)
    if positions.shape[-1:] != (3,):
        raise InvalidArgumentError(f"positions must have shape (n, 3), not {positions.shape}")
    try:
        shape = np.broadcast_shapes(positions.shape[:-1], yaw.shape, scale.shape)
    except ValueError:
        shapes = f"{positions.shape}, {yaw.shape} and {scale.shape}"
        wanted = "positions, yaw and scale must have shapes (n, 3), (n,) and (n,)"
        raise InvalidArgumentError(f"{wanted}, not {shapes}") from None

    pole = _AXES.index(up)
    first, second = (pole + 1) % 3, (pole + 2) % 3
    matrices = np.zeros((*shape, 3, 4))
    matrices[..., pole, pole] = scale
    matrices[..., first, first] = matrices[..., second, second] = scale * np.cos(yaw)
    matrices[..., second, first] = scale * np.sin(yaw)
    matrices[..., first, second] = -scale * np.sin(yaw)
    matrices[..., 3] = positions
    return matrices
