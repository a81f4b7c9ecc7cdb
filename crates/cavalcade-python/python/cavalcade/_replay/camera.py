"""A camera that sees everyone in a replay all the time."""

import itertools
import math
from numbers import Integral

import numpy as np

from cavalcade._errors import InvalidArgumentError
from cavalcade._pictures import Shot
from cavalcade._replay.scene import Scene

FLOOR_COLOR = (186, 182, 174)

_FIELD_OF_VIEW = 0.5
# The room that a person takes around a point on the floor.
_PERSON = np.array([(-0.5, 0, -0.5), (0.5, 1.9, 0.5)])


def shot_of(
    scene: Scene, size: tuple[int, int], azimuth: float | None, elevation: float, zoom: float
) -> Shot:
    """Return a fixed shot, as near as shows every row between the scene's start and its end."""
    if not (
        len(size) == 2 and all(isinstance(side, Integral) and 16 <= side <= 4096 for side in size)
    ):
        raise InvalidArgumentError(f"--size must be two whole numbers from 16 to 4096, not {size}")
    if not (0 <= elevation <= math.pi / 2 and math.isfinite(azimuth or 0)):
        raise InvalidArgumentError("--elevation must be from 0° to 90°, and --azimuth finite")
    if not 0.01 <= zoom <= 100:
        raise InvalidArgumentError(f"--zoom must be from 0.01 to 100, not {zoom}")
    shown = scene.points[(scene.rows.times >= scene.start) & (scene.rows.times <= scene.end)]
    points = np.unique((shown if len(shown) else scene.points).round(1), axis=0)
    if azimuth is None:
        width, _, depth = np.ptp(points, axis=0)
        azimuth = 0.25 if width >= depth else math.pi / 2 - 0.25
    # Straight down, a camera would have no way to tell which side of its picture is the top.
    elevation = min(elevation, math.pi / 2 - 1e-3)
    right = np.array([math.cos(azimuth), 0, -math.sin(azimuth)])
    back = np.array([math.sin(azimuth), 0, math.cos(azimuth)]) * math.cos(elevation)
    back[1] = math.sin(elevation)
    axes = np.array([right, np.cross(back, right), back])

    corners = np.array(list(itertools.product(*_PERSON.T)))
    seen = (points[:, None] + corners).reshape(-1, 3) @ axes.T
    slopes = math.tan(_FIELD_OF_VIEW / 2) * np.array([size[0] / size[1], 1])
    # Each side of the view closes in until it touches someone.
    high = (seen[:, :2] + seen[:, 2:] * slopes).max(axis=0)
    low = (seen[:, :2] - seen[:, 2:] * slopes).min(axis=0)
    eye = np.array([*(low + high) / 2, ((high - low) / (2 * slopes)).max()]) @ axes
    target = eye - back * ((eye - points.mean(axis=0)) @ back)
    field_of_view = 2 * math.atan(math.tan(_FIELD_OF_VIEW / 2) / zoom)
    return Shot(
        size=(int(size[0]), int(size[1])),
        eye=eye,
        target=target,
        field_of_view=field_of_view,
        up="y",
        ground_color=FLOOR_COLOR,
        lods=True,
    )
