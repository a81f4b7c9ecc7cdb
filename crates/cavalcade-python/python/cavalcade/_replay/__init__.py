"""From a trajectory file to a video, a web page or a scene.

Only this module is imported with the package. The others need the `replay` extra.
"""

import importlib
import math
import os
import tempfile
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from cavalcade._errors import InvalidArgumentError
from cavalcade._native import OutputFile

Format: TypeAlias = Literal[
    "text", "hdf5", "jupedsim", "vadere", "viswalk", "pathfinder", "crowdit"
]
FORMATS = get_args(Format)
StrPath: TypeAlias = str | os.PathLike[str]

# The module and the function that write each kind of output.
_WRITERS = {
    ".mp4": ("video", "write_mp4"),
    ".gif": ("video", "write_gif"),
    ".html": ("page", "write_page"),
    ".glb": ("gltf", "write_glb"),
    ".usdc": ("usd", "write_usd"),
    ".usda": ("usd", "write_usd"),
}


def replay(
    file: StrPath,
    output: StrPath,
    *,
    format: Format | None = None,
    rate: float | None = None,
    unit: Literal["m", "cm", "mm"] | None = None,
    geometry: StrPath | None = None,
    z: Literal["floor", "ignore"] | None = None,
    start: float | None = None,
    end: float | None = None,
    fps: float = 25,
    color: Literal["clothes", "speed"] = "clothes",
    body: StrPath | None = None,
    size: tuple[int, int] = (1280, 720),
    azimuth: float | None = None,
    elevation: float = 0.7,
    zoom: float = 1.0,
    progress: bool | None = None,
) -> None:
    """Turn a trajectory file into a video, a web page or a scene.

    This is `python -m cavalcade replay`, and needs `pip install "cavalcade[replay]"`. The output is
    written whole or not at all, and never over an input.

    Args:
        file: Any trajectory file that PedPy reads.
        output: A name that ends in ".mp4", ".gif", ".html", ".glb", ".usdc" or ".usda".
        format: The file's format. By default its extension decides.
        rate: The file's frames a second, if it does not say.
        unit: The file's unit, if it does not say.
        geometry: A file with the walls, if they are not in `file`: the walkable area as WKT, a
            Vadere scenario, a crowd:it floor, or another JuPedSim or HDF5 file.
        z: Whether a text file's z is the floor's height. By default it is only in jpscore's files,
            since in recordings it is the person's height.
        start: The first time to show, in the file's seconds.
        end: The last.
        fps: The output's frames a second.
        color: "speed" colours people by their speed, with a legend, in a video or a page.
        body: A humanoid's file, to use in place of the sample pedestrian.
        size: A video's width and height in pixels.
        azimuth: The camera's place around the people, in radians from the file's -y towards +x.
            By default it looks across the longer side.
        elevation: The camera's angle above the horizon, in radians.
        zoom: At 1, everyone is in view all the time.
        progress: Whether to show a progress bar. By default a terminal or a notebook does.
    """
    file, output = Path(file), Path(output)
    suffix = output.suffix.lower()
    if suffix not in _WRITERS:
        raise InvalidArgumentError(
            f"--output must end in {', '.join(_WRITERS)}, but it is {str(output)!r}"
        )
    choices = {
        "format": (format, FORMATS),
        "unit": (unit, ("m", "cm", "mm")),
        "z": (z, ("floor", "ignore")),
        "color": (color, ("clothes", "speed")),
    }
    for name, (choice, allowed) in choices.items():
        if choice is not None and choice not in allowed:
            raise InvalidArgumentError(f"--{name} must be one of {allowed}, not {choice!r}")
    for name, number in {"rate": rate, "fps": fps}.items():
        if number is not None and not 0 < number < math.inf:
            raise InvalidArgumentError(f"--{name} must be above 0 and finite, not {number}")
    if color == "speed" and suffix not in (".mp4", ".gif", ".html"):
        raise InvalidArgumentError(f"--color speed is for a video or a page, and not {suffix}")

    try:
        from cavalcade._replay import camera, reading, scene

        module, function = _WRITERS[suffix]
        write = getattr(importlib.import_module(f"{__name__}.{module}"), function)
    except ModuleNotFoundError as missing:
        remedy = 'install it with pip install "cavalcade[replay]"'
        raise ModuleNotFoundError(
            f"replay needs {missing.name}; {remedy}", name=missing.name
        ) from None

    rows, file_unit = reading.read(file, format, rate, unit, z)
    area = (
        reading.read_area(Path(geometry), file_unit) if geometry else reading.own_area(file, format)
    )
    bodies = scene.Bodies(body)
    sources = [file, *bodies.source_files, *([geometry] if geometry else [])]
    target = OutputFile(output, sources)
    played = scene.Scene(
        file.name, rows, area, bodies, (start, end), fps, color == "speed", progress
    )
    shot = camera.shot_of(played, size, azimuth, elevation, zoom)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, f"replay{suffix}")
        write(draft, played, shot)
        target.copy_from(draft)
