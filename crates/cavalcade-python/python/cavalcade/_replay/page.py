"""A replay as one HTML file, which needs no server and no network."""

import base64
import gzip
import html
import json
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from cavalcade._errors import UnsupportedError
from cavalcade._pictures import Shot
from cavalcade._replay.camera import FLOOR_COLOR
from cavalcade._replay.scene import CLIPS, SPEED_COLORS, Scene


def write_page(path: Path, scene: Scene, shot: Shot) -> None:
    """Write the rows, the bodies and the script that plays them."""
    folder = files("cavalcade._replay")
    if not (folder / "page.js").is_file():
        raise UnsupportedError(
            "this cavalcade was built without Node.js, so it has no script for a page; "
            "install Node.js 20.19 or later, and reinstall cavalcade with --no-cache-dir"
        )
    columns = zip(["ids", "times", "positions", "floorHeights"], scene.rows, strict=True)
    shades = ((255 * SPEED_COLORS).round().astype(int) @ (1 << 16, 1 << 8, 1)).tolist()
    data = {
        "rows": {name: _packed(column.astype("<f8").tobytes()) for name, column in columns},
        "bodies": [_packed(gait.character.to_bytes()) for gait in scene.bodies.gaits],
        "clips": CLIPS,
        "scenery": scene.scenery and _packed(scene.scenery.to_bytes()),
        "origin": scene.origin.tolist(),
        "span": [scene.start, scene.end],
        "outfits": {id: scene.bodies.outfit(id) for id in np.unique(scene.rows.ids).tolist()},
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


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()
