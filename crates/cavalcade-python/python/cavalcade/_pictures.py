"""Drawing a crowd with no GPU."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm.auto import tqdm

from cavalcade._errors import InvalidArgumentError
from cavalcade._native import Crowd, Film, Studio

# Browsers slow down a GIF that is faster.
_MAX_FPS = 50
_QUIET_SECONDS = 1.0
# A GIF has one palette, so it is chosen from this many frames if instances have colours.
_PALETTE_FRAMES = 6

_T = TypeVar("_T")


@dataclass(frozen=True, kw_only=True)
class Shot:
    """Camera and picture settings. Without an `eye`, the camera is placed to show every instance.

    Attributes:
        size: The width and the height in pixels, each up to 4,096.
        azimuth: The camera's angle around the crowd, in radians from +z towards +x. At 0 the
            camera sees the front of figures that face +z.
        elevation: The camera's angle above the horizon, in radians.
        zoom: The magnification of the middle of the picture. At 1, the whole crowd fits.
        follow: Whether the camera moves along with the crowd.
        eye: A fixed camera position in world space. It replaces `azimuth`, `elevation`, `zoom`
            and `follow`.
        target: The point that a camera with an `eye` looks at.
        field_of_view: The vertical field of view of a camera with an `eye`, in radians.
        up: The world's up axis. The default is "y", or "z" if more of the crowd stands along z.
        ground: Whether to draw a chequered floor with shadows. With an `eye`, it is at height 0.
        limits: False lifts the limits on overdraw and on texture memory.
        lods: Whether small figures are simplified, as in `Crowd.draw_list`. That is much faster for
            a large crowd whose characters were baked with `lods=True`.
    """

    size: tuple[int, int] = (640, 360)
    azimuth: float = 1.0
    elevation: float = 0.3
    zoom: float = 1.0
    follow: bool = False
    eye: ArrayLike | None = None
    target: ArrayLike = (0.0, 0.0, 0.0)
    field_of_view: float = 0.6
    up: Literal["x", "y", "z"] | None = None
    ground: bool = True
    limits: bool = True
    lods: bool = False


def draw(crowd: Crowd, shot: Shot | None = None) -> NDArray[np.uint8]:
    """Draw a crowd on the CPU, and return sRGB pixels of shape (height, width, 3).

    A character that has no visible mesh is drawn as its bones. `Crowd.set_color` colours instances.
    """
    studio = _studio(shot)
    studio.survey_frame(crowd)
    studio.choose_cameras(1.0)
    return studio.paint(crowd, 0)


def write_gif(
    path: str | os.PathLike[str],
    frames: Crowd | Iterable[Crowd],
    shot: Shot | None = None,
    *,
    fps: float = 25,
    seconds: float | None = None,
    progress: bool | None = None,
) -> None:
    """Draw a crowd in motion to a GIF, which is either written completely or not at all.

    A copy of each frame's crowd is kept until the end, to choose a camera that suits all frames.

    Args:
        path: The output file, whose name must end in ".gif".
        frames: An iterable that yields a crowd for each frame, such as a generator that runs your
            simulation and yields the same crowd each time. It may also be a single crowd, in which
            case a copy of the crowd is advanced for `seconds`.
        shot: The camera and picture settings.
        fps: The frame rate of `frames`. Above 50, frames are skipped to keep the GIF within 50 fps.
        seconds: The maximum duration. It is required if `frames` is a single crowd.
        progress: Whether to show a progress bar for work that takes over a second. By default the
            bar is shown in a terminal or a notebook.
    """
    if Path(path).suffix.lower() != ".gif":
        raise InvalidArgumentError(f"path must end in .gif, but it is {os.fspath(path)!r}")
    for name, number in [("fps", fps), ("seconds", seconds)]:
        if number is not None and not 0 < number < math.inf:
            raise InvalidArgumentError(f"{name} must be above 0 and finite, not {number}")
    if isinstance(frames, Crowd):
        if seconds is None:
            raise InvalidArgumentError("seconds is needed, to say how long one crowd plays")
        frames = _playing(frames.copy(), 1 / fps)
    studio = _studio(shot)
    film = Film(path)

    stride = math.ceil(fps / _MAX_FPS)
    stop = None if seconds is None else max(round(seconds * fps), 1)
    kept = []
    for crowd in _counted(islice(frames, 0, stop, stride), "framing", progress):
        studio.survey_frame(crowd)
        kept.append(crowd.copy())
    if not kept:
        raise InvalidArgumentError("frames is empty")
    studio.choose_cameras(stride / fps)

    fullest = max(range(len(kept)), key=lambda at: (len(kept[at].characters), len(kept[at])))
    spread = np.unique(np.linspace(0, len(kept) - 1, _PALETTE_FRAMES, dtype=int)).tolist()
    film.use_colors_of(studio, [(kept[at], at) for at in [fullest, *spread]])
    for frame, crowd in enumerate(_counted(kept, "drawing", progress)):
        film.add(studio, crowd, frame, stride / fps)
    film.finish()


def _studio(shot: Shot | None) -> Studio:
    if not isinstance(shot, Shot | None):
        raise TypeError(f"shot must be a Shot, such as Shot(size=(320, 180)), not {shot!r}")
    return Studio(**vars(shot or Shot()))


def _playing(crowd: Crowd, step: float) -> Iterator[Crowd]:
    while True:
        yield crowd
        crowd.advance(step)


def _counted(frames: Iterable[_T], task: str, progress: bool | None) -> Iterable[_T]:
    disable = None if progress is None else not progress
    return tqdm(frames, task, leave=False, unit=" frames", disable=disable, delay=_QUIET_SECONDS)
