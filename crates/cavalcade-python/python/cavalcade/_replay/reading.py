"""Trajectory files and their walls, through PedPy."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pedpy
import shapely
from numpy.typing import NDArray

from cavalcade._errors import InvalidArgumentError, MalformedError, UnsupportedError
from cavalcade._replay import FORMATS, Format

_METRES = {None: 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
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
    """A file's columns, in metres and seconds."""

    ids: NDArray[np.int64]
    times: NDArray[np.float64]
    positions: NDArray[np.float64]
    floor_heights: NDArray[np.float64]


def read(
    file: Path, format: Format | None, rate: float | None, unit: str | None, z: str | None
) -> Rows:
    """Read a trajectory file."""
    file.stat()
    format = format or _BY_SUFFIX.get(file.suffix.lower())
    if format is None:
        raise UnsupportedError(
            f"{file}: its extension tells no format; give --format, one of {', '.join(FORMATS)}"
        )
    if z == "floor" and format != "text":
        raise InvalidArgumentError(f"--z floor is for text files, and {file} is read as {format}")
    with _blaming(file, f"cannot read it as {format}"):
        if format == "text":
            return _read_text(file, rate, unit, z)
        paths = _load(file, format, rate)
    data = paths.data
    times = data.frame.to_numpy(float) / (rate or paths.frame_rate)
    return Rows(
        data.id.to_numpy(np.int64),
        times,
        data[["x", "y"]].to_numpy(float) * _METRES[unit],
        np.zeros(len(data)),
    )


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


def _read_text(file: Path, rate: float | None, unit: str | None, z: str | None) -> Rows:
    units = {"m": pedpy.TrajectoryUnit.METER, "cm": pedpy.TrajectoryUnit.CENTIMETER}
    # PedPy knows no millimetres, so those are read as centimetres and divided again.
    default_unit, factor = (units["cm"], 0.1) if unit == "mm" else (units.get(unit or ""), 1.0)
    try:
        paths = pedpy.load_trajectory_from_txt(
            trajectory_file=file, default_frame_rate=rate, default_unit=default_unit
        )
    except (pedpy.PedPyError, ValueError) as cause:
        raise _reworded(file, cause, rate, unit) or cause from None
    data = paths.data
    positions, heights = data[["x", "y"]].to_numpy(float) * factor, np.zeros(len(data))
    with file.open("rb") as opened:
        is_from_jpscore = b"jpscore" in opened.read(1024)
    if z == "floor" or (z is None and is_from_jpscore):
        # PedPy drops z, and does not say what unit it found.
        raw = pd.read_csv(file, sep=r"\s+", comment="#", header=None, usecols=[2, 3, 4]).to_numpy(
            float
        )
        metres = (
            np.abs(positions).max() / np.abs(raw[:, :2]).max() if positions.any() else _METRES[unit]
        )
        heights = raw[:, 2] * metres
    return Rows(
        data.id.to_numpy(np.int64),
        data.frame.to_numpy(float) / paths.frame_rate,
        positions,
        heights,
    )


def _reworded(
    file: Path, cause: Exception, rate: float | None, unit: str | None
) -> Exception | None:
    """Say in our own flags what PedPy lacks."""
    message = str(cause).lower()
    if "frame rate is needed" in message:
        also = "" if unit else ", and if need be its unit with --unit m or --unit cm"
        return InvalidArgumentError(f"{file} states no frame rate; give it with --rate{also}")
    if "unit is needed" in message:
        return InvalidArgumentError(f"{file} states no unit; give it with --unit m or --unit cm")
    if "seems to differ" in message:
        flag = f"--rate {rate:g}" if rate and "frame rate" in message else f"--unit {unit}"
        return InvalidArgumentError(f"{file} states something else than {flag}, so leave that out")
    return None


def own_area(file: Path, format: Format | None, unit: str | None) -> shapely.Geometry | None:
    """Return the walkable area that a trajectory file holds, if it has one."""
    load = _AREA_LOADERS.get(format or _BY_SUFFIX.get(file.suffix.lower()))
    try:
        return load and _in_metres(load(trajectory_file=file).polygon, unit)
    except pedpy.LoadTrajectoryError:
        return None


def read_area(file: Path, unit: str | None) -> shapely.Geometry:
    """Read a walkable area. It has the trajectories' unit only if its own format has none."""
    file.stat()
    suffix = file.suffix.lower()
    with _blaming(
        file, "cannot read it as --geometry, which is WKT, .scenario, .floor, .sqlite or .h5"
    ):
        if suffix == ".scenario":
            # A margin lets PedPy take obstacles that touch the scenario's edge.
            return pedpy.load_walkable_area_from_vadere_scenario(file, margin=1e-3).polygon
        if suffix == ".floor":
            return pedpy.load_walkable_area_from_crowdit(geometry_file=file).polygon
        if load := _AREA_LOADERS.get(_BY_SUFFIX.get(suffix)):
            return load(trajectory_file=file).polygon
        area = shapely.union_all(shapely.get_parts(shapely.from_wkt(file.read_text("utf-8-sig"))))
        if not area.area > 0:
            raise ValueError("it has no polygon")
        return _in_metres(area, unit)


def _in_metres(area: shapely.Geometry, unit: str | None) -> shapely.Geometry:
    return shapely.transform(area, lambda points: points * _METRES[unit])


@contextmanager
def _blaming(file: Path, task: str) -> Iterator[None]:
    """PedPy lets through the errors of all the parsers that it uses."""
    parsers = (pedpy.PedPyError, sqlite3.Error, shapely.errors.ShapelyError, SyntaxError, EOFError)
    try:
        yield
    except (InvalidArgumentError, PermissionError, IsADirectoryError):
        raise
    except (*parsers, ValueError, LookupError, TypeError, OSError, OverflowError) as cause:
        # The cause may quote the file, whose control characters must not reach a terminal.
        raise MalformedError(f"{file}: {task}: {str(cause)[:500]!r}") from cause
