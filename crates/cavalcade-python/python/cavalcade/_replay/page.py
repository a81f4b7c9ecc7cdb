"""A replay as one HTML file, which needs no server and no network."""

import base64
import gzip
import html
import json
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from cavalcade._errors import InvalidArgumentError, UnsupportedError
from cavalcade._pictures import Shot
from cavalcade._replay.camera import FLOOR_COLOR
from cavalcade._replay.reading import Rows
from cavalcade._replay.scene import CLIPS, SPEED_COLORS, Scene

# A replay starts this many seconds before the time that it is sent to.
_RUN_UP = 1


def write_page(path: Path, scene: Scene, shot: Shot) -> None:
    """Write the rows, the bodies and the script that plays them."""
    folder = files("cavalcade._replay")
    if not (folder / "page.js").is_file():
        raise UnsupportedError(
            "this cavalcade was built without the script for pages, which needs Node.js 20.19 or "
            "later and Rust's wasm32-unknown-unknown target; install those, and then cavalcade "
            "again with --no-cache-dir"
        )
    rows = _shown_rows(scene)
    columns = zip(["ids", "times", "positions", "floorHeights"], rows, strict=True)
    shades = ((255 * SPEED_COLORS).round().astype(int) @ (1 << 16, 1 << 8, 1)).tolist()
    data = {
        "rows": {name: _packed(column.astype("<f8").tobytes()) for name, column in columns},
        "bodies": [_packed(gait.character.to_bytes()) for gait in scene.bodies.gaits],
        "clips": CLIPS,
        "scenery": scene.scenery and _packed(scene.scenery.to_bytes()),
        "origin": scene.origin.tolist(),
        "span": [scene.start, scene.end],
        "outfits": {id: scene.bodies.outfit(id) for id in np.unique(rows.ids).tolist()},
        "speeds": scene.top_speed and {"colors": shades, "top": scene.top_speed},
        "camera": {
            "eye": np.asarray(shot.eye).tolist(),
            "target": np.asarray(shot.target).tolist(),
            "fieldOfView": shot.field_of_view,
        },
        "floor": int.from_bytes(FLOOR_COLOR),
    }
    page = Template((folder / "page.html").read_text("utf-8")).substitute(
        title=html.escape(scene.title),
        seconds=scene.end - scene.start,
        legend="" if scene.top_speed else "hidden",
        gradient=", ".join(f"#{it:06x}" for it in shades[::51]),
        top_speed=f"{scene.top_speed or 0:g}",
        # No name in the data can then end its element.
        data=json.dumps(data).replace("<", "\\u003c"),
        script=(folder / "page.js").read_text("utf-8"),
    )
    # A file's name may hold bytes that are no text.
    path.write_text(page, "utf-8", errors="replace")


def _shown_rows(scene: Scene) -> Rows:
    """Return the rows near the span, and any others that a path through it is drawn to."""
    ids, times = scene.rows[:2]
    goes_on = np.diff(ids) == 0
    after = np.append(np.where(goes_on, times[1:], times[:-1]), times[-1])
    before = np.insert(np.where(goes_on, times[:-1], times[1:]), 0, times[0])
    is_shown = (after >= scene.start - _RUN_UP) & (before <= scene.end + _RUN_UP)
    if not is_shown.any():
        raise InvalidArgumentError(f"nobody is in {scene.title} between --start and --end")
    return scene.rows.select(is_shown)


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()
