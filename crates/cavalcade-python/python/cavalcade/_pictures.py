"""Drawing a crowd with no GPU."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm.auto import tqdm

from cavalcade._errors import InvalidArgumentError
from cavalcade._native import Crowd, Film, OutputFile, Studio

# Browsers slow down a GIF that is faster.
MAX_GIF_FPS = 50
_QUIET_SECONDS = 1.0
# A GIF has one palette, so it is chosen from this many frames.
PALETTE_FRAMES = 6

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
        ground_color: Its lighter squares' red, green and blue from 0 to 255. The default is green.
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
    ground_color: tuple[int, int, int] | None = None
    limits: bool = True
    lods: bool = False


class Drawing(NamedTuple):
    """A picture with its labels, as training data needs them.

    Attributes:
        pixels: sRGB, of shape (height, width, 3).
        depth: The distance along the camera's axis at each pixel's centre. The sky's is infinite.
        instances: The handle of the instance there, or 0 for the ground and the sky.
        camera: A (3, 4) matrix. `camera @ (x, y, z, 1)` gives a point's column and row, each times
            its depth, and its depth. The top left pixel reaches from (0, 0) to (1, 1).

    >>> import cavalcade
    >>> person, crowd = cavalcade.sample("pedestrian"), cavalcade.Crowd()
    >>> one = crowd.spawn(person.bake())
    >>> drawing = cavalcade.draw(crowd, labels=True)
    >>> x, y, depth = drawing.camera @ [*crowd.bone(one, person.roles["chest"])[:, 3], 1]
    >>> bool(drawing.instances[int(y / depth), int(x / depth)] == one)
    True
    """

    pixels: NDArray[np.uint8]
    depth: NDArray[np.float32]
    instances: NDArray[np.uint64]
    camera: NDArray[np.float32]


@overload
def draw(
    crowd: Crowd, shot: Shot | None = None, *, labels: Literal[False] = False
) -> NDArray[np.uint8]: ...
@overload
def draw(crowd: Crowd, shot: Shot | None = None, *, labels: Literal[True]) -> Drawing: ...
def draw(
    crowd: Crowd, shot: Shot | None = None, *, labels: bool = False
) -> NDArray[np.uint8] | Drawing:
    """Draw a crowd on the CPU, and return sRGB pixels of shape (height, width, 3).

    With `labels`, return a `Drawing`, which also has depths, instances and the camera's matrix.
    A character that has no visible mesh is drawn as its bones. `Crowd.set_color` colours instances.
    """
    studio = new_studio(shot)
    studio.survey_frame(crowd)
    studio.choose_cameras(1.0)
    pixels = studio.paint(crowd, 0)
    return Drawing(pixels, *studio.label(0)) if labels else pixels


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
    studio = new_studio(shot)
    film = Film(path)

    stride = math.ceil(fps / MAX_GIF_FPS)
    stop = None if seconds is None else max(round(seconds * fps), 1)
    kept = []
    for crowd in counted(islice(frames, 0, stop, stride), "framing", progress):
        studio.survey_frame(crowd)
        kept.append(crowd.copy())
    if not kept:
        raise InvalidArgumentError("frames is empty")
    studio.choose_cameras(stride / fps)

    characters = {character for crowd in kept for character in crowd.characters}
    OutputFile(path, [file for character in characters for file in character.source_files])
    fullest = max(range(len(kept)), key=lambda at: (len(kept[at].characters), len(kept[at])))
    samples = np.unique([fullest, *np.linspace(0, len(kept) - 1, PALETTE_FRAMES, dtype=int)])
    film.use_colors_of(mixed([studio.paint(kept[at], at) for at in samples]))
    for frame, crowd in enumerate(counted(kept, "drawing", progress)):
        film.add(studio.paint(crowd, frame), stride / fps)
    film.finish()


def mixed(pictures: Sequence[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """Return a picture that takes its rows from each of some others in turn."""
    rows = np.arange(len(pictures[0]))
    return np.array(pictures)[rows % len(pictures), rows]


def new_studio(shot: Shot | None) -> Studio:
    if not isinstance(shot, Shot | None):
        raise TypeError(f"shot must be a Shot, such as Shot(size=(320, 180)), not {shot!r}")
    return Studio(**vars(shot or Shot()))


def _playing(crowd: Crowd, step: float) -> Iterator[Crowd]:
    while True:
        yield crowd
        crowd.advance(step)


def counted(frames: Iterable[_T], task: str, progress: bool | None) -> Iterable[_T]:
    disable = None if progress is None else not progress
    return tqdm(frames, task, leave=False, unit=" frames", disable=disable, delay=_QUIET_SECONDS)
