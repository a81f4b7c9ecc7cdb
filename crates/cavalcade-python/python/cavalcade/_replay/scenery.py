"""Walls and raised floors, as a character that stands still. Every output can then show them."""

import base64
import json
import tempfile
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from cavalcade._native import Character, load

Triangles = NDArray[np.float64]

# Walls are low, so that they hide little of the people.
_WALL_HEIGHT = 1.0
_WALL_THICKNESS = 0.12
_COLORS = {"Walls": [0.2, 0.24, 0.3, 1], "Floors": [0.3, 0.33, 0.38, 1]}
# Floors are made of squares of this side, as far as this many squares from anyone.
_CELL = 0.25
_REACH = 2
# Floors that are nearer in height than this are one.
_STOREY = 1.2
_GROUND_LEVEL = 0.01


def build(
    area: shapely.Geometry | None, points: NDArray[np.float64], origin: NDArray[np.float64]
) -> Character | None:
    """Return the walls round a walkable area, and floors under `points` that are off the ground."""
    meshes = {"Floors": _floors(points)}
    if area is not None:
        meshes["Walls"] = _walls(shapely.transform(area, lambda plan: plan * (1, -1) - origin[::2]))
    meshes = {name: triangles for name, triangles in meshes.items() if len(triangles)}
    return _character(meshes) if meshes else None


def _walls(area: shapely.Geometry) -> Triangles:
    """Obstacles are solid, and the outer edge is a thin wall."""
    outlines = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(area)))
    solid = shapely.union_all(outlines).buffer(_WALL_THICKNESS, join_style="mitre") - area
    tops = shapely.get_coordinates(shapely.constrained_delaunay_triangles(solid)).reshape(-1, 4, 2)
    triangles = [np.insert(tops[:, :3], 1, _WALL_HEIGHT, axis=2)]
    for ring in shapely.get_rings(shapely.get_parts(solid)):
        plan = shapely.get_coordinates(ring)
        low, high = (np.insert(plan, 1, height, axis=1) for height in (0, _WALL_HEIGHT))
        triangles.append(_quads(np.stack([low[:-1], low[1:], high[1:], high[:-1]], axis=1)))
    return np.concatenate(triangles)


def _floors(points: NDArray[np.float64]) -> Triangles:
    """No file has floors, so each square's corners lie on a plane through the nearest rows."""
    if points[:, 1].max() <= _GROUND_LEVEL:
        return np.empty((0, 3, 3))
    _, firsts = np.unique(np.round(points / (_CELL / 2)), axis=0, return_index=True)
    samples = points[firsts]
    around = np.mgrid[-_REACH : _REACH + 1, 0:1, -_REACH : _REACH + 1].reshape(3, -1).T
    raised = samples[samples[:, 1] > _GROUND_LEVEL]
    cells = np.floor(raised / (_CELL, _STOREY, _CELL))[:, None] + around
    cells, firsts = np.unique(cells.reshape(-1, 3), axis=0, return_index=True)

    corners = (cells[:, None] + [(0, 0, 0), (0, 0, 1), (1, 0, 1), (1, 0, 0)]) * _CELL
    corners[..., 1] = raised[firsts // len(around), 1, None]
    tree = KDTree(samples)
    # The second fit starts from the first one's height, so neighbouring squares agree at a corner.
    for _ in range(2):
        distances, nearest = tree.query(corners, k=list(range(1, min(12, len(samples)) + 1)))
        offsets = samples[nearest] - corners[..., None, :]
        terms = np.stack([np.ones(nearest.shape), offsets[..., 0], offsets[..., 2]], axis=-1)
        weighted = (terms * (1 + (distances / _CELL) ** 2)[..., None] ** -2).swapaxes(-1, -2)
        # Across a single path the slope is unknown, and this takes it to be level.
        level = np.diag([0, 1e-3, 1e-3]) * weighted[..., :1, :].sum(-1)[..., None]
        corners[..., 1] += np.linalg.solve(weighted @ terms + level, weighted @ offsets[..., 1:2])[
            ..., 0, 0
        ]
    return _quads(corners)


def _quads(corners: NDArray[np.float64]) -> Triangles:
    return corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)


def _character(meshes: dict[str, Triangles]) -> Character:
    """Meshes come only from files, so this writes a small glTF."""
    arrays = [triangles.reshape(-1, 3).astype("<f4") for triangles in meshes.values()]
    numbers = range(len(arrays))
    prefix = "data:application/octet-stream;base64,"
    document = {
        "asset": {"version": "2.0"},
        "nodes": [{"name": name, "mesh": at} for at, name in enumerate(meshes)],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": at}, "material": at}]} for at in numbers
        ],
        "materials": [
            {"pbrMetallicRoughness": {"baseColorFactor": _COLORS[name]}} for name in meshes
        ],
        "accessors": [
            {"bufferView": at, "componentType": 5126, "type": "VEC3", "count": len(arrays[at])}
            for at in numbers
        ],
        "bufferViews": [{"buffer": at, "byteLength": arrays[at].nbytes} for at in numbers],
        "buffers": [
            {"byteLength": it.nbytes, "uri": prefix + base64.b64encode(it.tobytes()).decode()}
            for it in arrays
        ],
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "scenery.gltf")
        file.write_text(json.dumps(document))
        return load(file, limits=False).bake()
