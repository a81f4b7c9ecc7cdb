"""The people of a replay, in their clothes and among their walls."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import numpy as np
import shapely
from numpy.typing import NDArray

from cavalcade._errors import AmbiguousWarning, InvalidArgumentError
from cavalcade._native import Character, Crowd, Gait, Replay, load, sample
from cavalcade._people import People
from cavalcade._pictures import counted
from cavalcade._replay import StrPath, scenery
from cavalcade._replay.reading import Rows

CLIPS = ["Idle", "Walk", "Run"]
SPEED_COLORS: NDArray[np.float64] = matplotlib.colormaps["viridis"](np.arange(256))[:, :3]

_VARIATIONS = 7
_WARDROBE = {
    "Skin": [0xF1CFB4, 0xE3B594, 0xC8956C, 0xA06D48, 0x7A4E32, 0x573624],
    "Hair": [0x1B1613, 0x1B1613, 0x3B2A1E, 0x694628, 0xB8935A, 0x8C3F1E, 0xB5B2AD],
    "Shirt": [
        0xE9E6DF,
        0xB23A34,
        0x2F5D9B,
        0x3E7D55,
        0xE0B040,
        0x2B2D33,
        0xD78A9B,
        0x86B6D6,
        0xD9732F,
    ],
    "Trousers": [0x27364F, 0x45618A, 0x1F2023, 0x5C5F66, 0xB09A72, 0x4A5237],
}
# In metres a second. People who are all slower are likely to have been shrunk by a wrong unit.
_MIN_LIKELY_SPEED = 0.05
_MAX_FRAMES = 10_000_000


class Bodies:
    """A few builds of one body, each with a gait."""

    def __init__(self, file: StrPath | None) -> None:
        body = sample("pedestrian")
        body.retain_clips(CLIPS)
        if file is not None:
            body, walker = load(file), body
            if not (body.is_humanoid and body.mesh_names):
                raise InvalidArgumentError(f"--body must be a humanoid with a mesh, unlike {file}")
            body.retain_clips([])
            body.attach_limbs()
            body.retarget(walker)
        body.make_gait(CLIPS)
        self.gaits = [Gait(it.bake(lods=True), CLIPS) for it in body.variations(_VARIATIONS)]
        self.source_files: list[Path] = self.gaits[0].character.source_files
        self._wardrobe = _WARDROBE if file is None else {}

    def outfit(self, id: int) -> dict[str, int]:
        """Return a person's sRGB colour for each of some meshes."""
        random = np.random.default_rng(id % 2**64)
        return {
            mesh: colors[random.integers(len(colors))] for mesh, colors in self._wardrobe.items()
        }


class Scene:
    """A replay that is ready to be written."""

    def __init__(
        self,
        title: str,
        rows: Rows,
        area: shapely.Geometry | None,
        bodies: Bodies,
        span: tuple[float | None, float | None],
        fps: float,
        shows_speed: bool,
        progress: bool | None,
    ) -> None:
        self.title, self.rows, self.bodies, self.fps = title, rows, bodies, fps
        self._progress = progress
        ids, times, positions, heights = rows
        try:
            replay = Replay(ids, times, positions, bodies.gaits, floor_heights=heights)
        except InvalidArgumentError as cause:
            flags = "; check --unit and --rate" if "unit" in str(cause) else ""
            raise InvalidArgumentError(f"{title}: {cause}{flags}") from None
        self._replay = replay
        speed = replay.brisk_speed
        if 0 < speed < _MIN_LIKELY_SPEED:
            doubt = f"people go at only {speed:.2g} m/s, so the unit is likely wrong"
            warnings.warn(
                f"{title}: {doubt}; check --unit and --rate", AmbiguousWarning, stacklevel=3
            )
        self.top_speed = max(math.ceil(2 * speed + 0.4) / 2, 0.5) if shows_speed else None

        first, last = replay.start, replay.end
        self.start = first if span[0] is None else max(span[0], first)
        self.end = last if span[1] is None else min(span[1], last)
        if not self.start <= self.end:
            raise InvalidArgumentError(
                f"--start and --end leave nothing of {first:g} s to {last:g} s"
            )

        if area is not None and not shapely.intersects_xy(area.envelope, rows.positions).any():
            raise InvalidArgumentError(f"{title}: nobody is within the walls; check --geometry")

        # The ground is the lowest floor.
        self.origin = replay.origin
        self.origin[1] = rows.floor_heights.min()
        plan = np.column_stack([rows.positions[:, 0], rows.floor_heights, -rows.positions[:, 1]])
        self.points: NDArray[np.float64] = plan - self.origin
        self.scenery: Character | None = scenery.build(area, self.points, self.origin)

    def times(self, fps: float | None = None) -> NDArray[np.float64]:
        """Return the time of each frame."""
        count = math.floor((self.end - self.start) * (fps or self.fps) + 1e-6) + 1
        if count > _MAX_FRAMES:
            raise InvalidArgumentError(
                f"{self.title} would take {count} frames; check --rate, or give --start and --end"
            )
        return self.start + np.arange(count) / (fps or self.fps)

    def play(self, times: NDArray[np.float64]) -> Iterator[tuple[float, Crowd, People]]:
        """Yield one crowd at each of `times`, with its scenery and its colours."""
        crowd, dressed = Crowd(origin=self.origin), set[int]()
        if self.scenery:
            crowd.spawn(self.scenery)
        replay = self._replay.copy()
        for time in counted(times, self.title, self._progress):
            people = replay.seek(crowd, time)
            if self.top_speed:
                shades = np.minimum(people.speeds / self.top_speed, 1) * (len(SPEED_COLORS) - 1)
                crowd.set_color(people.instances, SPEED_COLORS[shades.round().astype(int)])
            else:
                for id, instance in zip(
                    people.ids.tolist(), people.instances.tolist(), strict=True
                ):
                    if instance not in dressed:
                        for mesh, color in self.bodies.outfit(id).items():
                            crowd.set_color(instance, srgb(color), mesh=mesh)
                dressed = set(people.instances.tolist())
            yield float(time), crowd, people


def srgb(color: int) -> NDArray[np.float64]:
    """Split 0xRRGGBB into numbers from 0 to 1."""
    return np.array([part / 255 for part in color.to_bytes(3)])
