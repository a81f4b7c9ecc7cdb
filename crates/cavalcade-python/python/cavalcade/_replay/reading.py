"""Trajectory files and their walls, through PedPy."""

import re
import sqlite3
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pedpy
import shapely
from numpy.typing import NDArray

from cavalcade._errors import (
    InvalidArgumentError,
    MalformedError,
    MalformedWarning,
    UnsupportedError,
)
from cavalcade._replay import FORMATS, Format

_T = TypeVar("_T")

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_UNIT_WORDS = {
    "mm": r"x/mm\b|\bin (mm\b|millimet)",
    "cm": r"x/cm\b|\bin (cm\b|centimet)",
    "m": r"x/m\b|\bin (m\b|met[er]{2})",
}
_STRAY_METRES = 50
_ANOTHER_FORMAT = f"give --format, one of {', '.join(FORMATS)}"
_BY_SUFFIX: dict[str, Format] = {
    ".txt": "text",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".sqlite": "jupedsim",
    ".db": "jupedsim",
    ".traj": "vadere",
    ".pp": "viswalk",
    ".csv": "pathfinder",
    ".json": "pathfinder",
    ".gz": "crowdit",
}
_AREA_LOADERS: dict[Format | None, Callable[..., Any]] = {
    "hdf5": pedpy.load_walkable_area_from_ped_data_archive_hdf5,
    "jupedsim": pedpy.load_walkable_area_from_jupedsim_sqlite,
}
# Vadere has footsteps and no frames, so PedPy samples it at a rate of our choosing.
_VADERE_RATE = 25.0


class Rows(NamedTuple):
    """A file's columns, in metres and seconds, sorted by id and then by time."""

    ids: NDArray[np.int64]
    times: NDArray[np.float64]
    positions: NDArray[np.float64]
    floor_heights: NDArray[np.float64]

    def select(self, rows: NDArray[Any]) -> "Rows":
        """Return some of the rows."""
        return Rows(
            self.ids[rows], self.times[rows], self.positions[rows], self.floor_heights[rows]
        )


def read(
    file: Path, format: Format | None, rate: float | None, unit: str | None, z: str | None
) -> tuple[Rows, str]:
    """Return a trajectory file's rows, and the unit that it has them in."""
    file.stat()
    format = format or _BY_SUFFIX.get(file.suffix.lower())
    if format is None:
        raise UnsupportedError(f"{file}: its extension tells no format; {_ANOTHER_FORMAT}")
    if z == "floor" and format != "text":
        raise InvalidArgumentError(f"--z floor is for text files, and {file} is read as {format}")
    with _blaming(file, f"cannot read it as {format}", f"if that is wrong, {_ANOTHER_FORMAT}"):
        if format == "text":
            paths, unit, scale, heights = _load_text(file, rate, unit, z)
        else:
            paths, unit, scale, heights = (
                _load(file, format, rate),
                _agreed(file, "unit", unit, "m"),
                1.0,
                0.0,
            )
    data = paths.data
    times = data.frame.to_numpy(float) / _agreed(file, "rate", rate, paths.frame_rate)
    positions = data[["x", "y"]].to_numpy(float) * scale
    rows = Rows(data.id.to_numpy(np.int64), times, positions, np.broadcast_to(heights, len(data)))
    return _without_strays(file, rows.select(np.lexsort((rows.times, rows.ids)))), unit


def _agreed(file: Path, flag: str, given: _T | None, stated: _T | None) -> _T:
    """A flag says only what the file does not."""
    if given is not None and stated is not None and given != stated:
        raise InvalidArgumentError(
            f"{file} states a {flag} of {stated}, so leave out --{flag} {given}"
        )
    agreed = given if stated is None else stated
    if agreed is None:
        raise InvalidArgumentError(f"{file} states no {flag}; give it with --{flag}")
    return agreed


def _without_strays(file: Path, rows: Rows) -> Rows:
    """Trackers write NaN, -9999 or (0, 0) for someone whom they have lost."""
    is_kept = np.isfinite(rows.positions).all(axis=1) & np.isfinite(rows.floor_heights)
    if not is_kept.any():
        raise MalformedError(f"{file} has no row with a position")
    low, high = np.quantile(rows.positions[is_kept], [0.25, 0.75], axis=0)
    margin = max(_STRAY_METRES, 10 * (high - low).max())
    is_near = ((rows.positions > low - margin) & (rows.positions < high + margin)).all(axis=1)
    # Whoever walks far away is kept, and only a stretch that is reached by a jump is a stray.
    steps = np.linalg.norm(np.diff(np.where(is_kept[:, None], rows.positions, low), axis=0), axis=1)
    is_jump = steps > _STRAY_METRES + 12 * np.abs(np.diff(rows.times))
    stretches = np.cumsum(np.insert(is_jump | (np.diff(rows.ids) != 0), 0, True))
    is_kept &= np.isin(stretches, stretches[is_near]) | ~np.isin(rows.ids, rows.ids[is_near])
    if not is_kept.all():
        first = np.argmin(is_kept)
        message = f"{np.sum(~is_kept)} rows have no position or a stray one, and are left out"
        example = f"the first is of person {rows.ids[first]} at {rows.times[first]:g} s"
        warnings.warn(f"{file}: {message}; {example}", MalformedWarning, stacklevel=4)
    return rows.select(is_kept)


def _load(file: Path, format: Format, rate: float | None) -> Any:  # noqa: ANN401
    if format == "vadere":
        return pedpy.load_trajectory_from_vadere(
            trajectory_file=file,
            frame_rate=rate or _VADERE_RATE,
            ignore_too_short_trajectories=True,
        )
    is_json = file.suffix.lower() == ".json"
    loaders = {
        "hdf5": pedpy.load_trajectory_from_ped_data_archive_hdf5,
        "jupedsim": pedpy.load_trajectory_from_jupedsim_sqlite,
        "viswalk": pedpy.load_trajectory_from_viswalk,
        "crowdit": pedpy.load_trajectory_from_crowdit,
        "pathfinder": pedpy.load_trajectory_from_pathfinder_json
        if is_json
        else pedpy.load_trajectory_from_pathfinder_csv,
    }
    return loaders[format](trajectory_file=file)


def _load_text(
    file: Path, rate: float | None, unit: str | None, z: str | None
) -> tuple[Any, str, float, NDArray[np.float64] | float]:
    """Return PedPy's rows, the file's unit, the metres in one unit of the rows, and the floors."""
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        header = "".join(takewhile(lambda line: line.startswith("#"), lines)).lower()
    # PedPy does not say what unit it found, and takes millimetres for metres.
    stated = next((name for name, words in _UNIT_WORDS.items() if re.search(words, header)), None)
    taken = pedpy.TrajectoryUnit["CENTIMETER" if "x/cm" in header or "in cm" in header else "METER"]
    has_rate = "framerate" in header
    if not (has_rate or rate):
        also = "" if unit or stated else ", and its unit with --unit"
        raise InvalidArgumentError(f"{file} states no frame rate; give it with --rate{also}")
    unit = _agreed(file, "unit", unit, stated)
    paths = pedpy.load_trajectory_from_txt(
        trajectory_file=file, default_frame_rate=None if has_rate else rate, default_unit=taken
    )
    heights = 0.0
    if z == "floor" or (z is None and "jpscore" in header):
        columns = pd.read_csv(file, sep=r"\s+", comment="#", header=None)
        if 4 not in columns:
            raise InvalidArgumentError(f"{file} has no z for the floor's height; give --z ignore")
        heights = columns[4].to_numpy(float) * _METRES[unit]
    return paths, unit, _METRES[unit] * taken.value, heights


def own_area(file: Path, format: Format | None) -> shapely.Geometry | None:
    """Return the walkable area that a trajectory file holds, if its format has one."""
    load = _AREA_LOADERS.get(format or _BY_SUFFIX.get(file.suffix.lower()))
    try:
        with _blaming(file, "its walls are left out", "give them with --geometry"):
            return load and load(trajectory_file=file).polygon
    except MalformedError as cause:
        warnings.warn(str(cause), MalformedWarning, stacklevel=3)
        return None


def read_area(file: Path, unit: str) -> shapely.Geometry:
    """Read a walkable area. WKT has the trajectories' `unit`, and other formats have their own."""
    file.stat()
    suffix = file.suffix.lower()
    with _blaming(
        file, "cannot read it", "--geometry takes WKT, .scenario, .floor, .sqlite or .h5"
    ):
        if suffix == ".scenario":
            # A margin lets PedPy take obstacles that touch the scenario's edge.
            return pedpy.load_walkable_area_from_vadere_scenario(file, margin=1e-3).polygon
        if suffix == ".floor":
            return pedpy.load_walkable_area_from_crowdit(geometry_file=file).polygon
        if load := _AREA_LOADERS.get(_BY_SUFFIX.get(suffix)):
            return load(trajectory_file=file).polygon
        given = shapely.from_wkt(file.read_text("utf-8-sig"))
        # A buffer keeps only the polygons.
        area = shapely.union_all(shapely.get_parts(shapely.make_valid(given))).buffer(0)
        if area.is_empty:
            raise ValueError("it has no polygon")
        return shapely.transform(area, lambda points: points * _METRES[unit])


@contextmanager
def _blaming(file: Path, fault: str, remedy: str) -> Iterator[None]:
    """PedPy lets through the errors of all the parsers that it uses."""
    parsers = (pedpy.PedPyError, sqlite3.Error, shapely.errors.ShapelyError, SyntaxError, EOFError)
    try:
        yield
    except (InvalidArgumentError, PermissionError, IsADirectoryError):
        raise
    except (*parsers, ValueError, LookupError, TypeError, OSError, OverflowError) as cause:
        # The cause may quote the file, whose control characters must not reach a terminal.
        detail = f"it has no {cause}" if isinstance(cause, KeyError) else repr(str(cause)[:500])
        raise MalformedError(f"{file}: {fault}: {detail}; {remedy}") from cause
