"""`python -m cavalcade`"""

import argparse
import math
import sys
import warnings
from pathlib import Path

import cavalcade
from cavalcade._replay import FORMATS


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise argparse.ArgumentTypeError("expected a size like 1280x720")
    return int(width), int(height)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m cavalcade", description="Cavalcade's commands.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    summary = "Turn a trajectory file into a video, a web page or a scene for Blender."
    replay = commands.add_parser("replay", help=summary, description=summary)
    replay.add_argument("file", type=Path, help="any trajectory file that PedPy reads")
    replay.add_argument(
        "--output",
        "-o",
        type=Path,
        required=True,
        help="a .mp4, .gif, .html, .glb, .usdc or .usda file",
    )

    add = replay.add_argument_group("reading").add_argument
    add("--format", choices=FORMATS, help="[default: by the file's extension]")
    add("--rate", type=float, help="the file's frames a second, if it does not say")
    add("--unit", choices=["m", "cm", "mm"], help="the file's unit, if it does not say")
    add("--geometry", type=Path, help="the walls: WKT, a Vadere scenario, or a crowd:it floor")
    add(
        "--z",
        choices=["floor", "ignore"],
        help="whether a text file's z is the floor's height [default: only for jpscore]",
    )

    add = replay.add_argument_group("showing").add_argument
    add("--start", type=float, metavar="SECONDS", help="[default: the file's first frame]")
    add("--end", type=float, metavar="SECONDS", help="[default: its last]")
    add("--fps", type=float, default=25, help="the output's frames a second [default: 25]")
    add("--color", choices=["clothes", "speed"], default="clothes", help="[default: clothes]")
    add("--body", type=Path, help="a humanoid to use in place of the sample pedestrian")
    add("--size", type=_size, metavar="WxH", default=(1280, 720), help="[default: 1280x720]")
    add(
        "--azimuth",
        type=float,
        metavar="DEGREES",
        help="the camera's place, from -y towards +x [default: across the longer side]",
    )
    add("--elevation", type=float, metavar="DEGREES", default=40, help="[default: %(default).0f]")
    add("--zoom", type=float, default=1, help="[default: 1, at which everyone is in view]")
    return parser


def main() -> None:
    """Run the command line."""
    options = vars(_parser().parse_args())
    azimuth, elevation = options.pop("azimuth"), math.radians(options.pop("elevation"))
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        cavalcade.replay(azimuth=azimuth and math.radians(azimuth), elevation=elevation, **options)
    except (cavalcade.Error, OSError, ImportError, MemoryError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
