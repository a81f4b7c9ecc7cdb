"""From a trajectory file to each kind of output."""

import json
import os
import shutil
import struct
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pxr import Usd, UsdGeom, UsdSkel

import cavalcade
from cavalcade._replay import reading, scene
from conftest import PACKAGE, ROOT
from test_pictures import frames_of, skin

HEADER = "# framerate: 25\n# id frame x/m y/m z/m\n"
EAST, NORTH = 500_000, 6_000_000


def write_rows(path: Path, header: str = HEADER, scale: float = 1) -> Path:
    """Every fifth frame of 4 s. Person 3 goes east for 1.6 s, and person 8 north from 2.4 s."""
    rows = [(3, at, EAST + at / 20, NORTH) for at in range(50, 91, 5)]
    rows += [(8, at, EAST + 3, NORTH + (at - 110) / 25) for at in range(110, 151, 5)]
    lines = [f"{id} {at} {x * scale} {y * scale} 1.7" for id, at, x, y in rows]
    path.write_text(header + "\n".join(lines))
    return path


@pytest.fixture
def paths(tmp_path: Path) -> Path:
    return write_rows(tmp_path / "paths.txt")


def document_of(glb: Path) -> Any:  # noqa: ANN401
    content = glb.read_bytes()
    return json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])


def node(script: str, *arguments: object) -> None:
    """Run one of the web package's tools, which are installed by building the wheel."""
    tool = PACKAGE.parent / "cavalcade-web/tests" / script
    subprocess.run(["node", tool, *map(str, arguments)], check=True, timeout=300)


def scene_of(file: Path, body: Path | None = None, **reading_options: Any) -> scene.Scene:  # noqa: ANN401
    options = {"format": None, "rate": None, "unit": None, "z": None} | reading_options
    (rows, _), area = reading.read(file, **options), reading.own_area(file, None)
    return scene.Scene(file.name, rows, area, scene.Bodies(body), (None, None), 25, False, False)


def test_a_video_lasts_as_long_as_its_file_and_shows_who_is_there(paths: Path) -> None:
    command = [sys.executable, "-m", "cavalcade", "replay", paths, "--size", "320x180"]
    subprocess.run([*command, "--output", paths.with_suffix(".mp4")], check=True)
    with av.open(paths.with_suffix(".mp4")) as video:
        frames = [(it.time, it.to_ndarray(format="rgb24")) for it in video.decode(video=0)]
    assert_allclose([time for time, _ in frames], np.arange(101) / 25)
    empty = frames[50][1].astype(int)
    shown = [(np.abs(pixels - empty)[25:-10].max(axis=-1) > 40).sum() > 100 for _, pixels in frames]
    assert shown == [True] * 41 + [False] * 19 + [True] * 41


def test_a_gif_is_coloured_by_speed(paths: Path) -> None:
    cavalcade.replay(paths, paths.with_suffix(".gif"), fps=5, color="speed", size=(320, 180))
    frames = frames_of(paths.with_suffix(".gif"))
    assert sum(duration for _, duration in frames) == 4200
    fast, slow = (frames[at][0][40:-10].reshape(-1, 3).astype(int) for at in (4, -4))
    assert not skin(frames[4][0][40:-10]).any()
    # Viridis goes from green to yellow.
    yellowness = [(it[:, 0] / it[:, 1])[it[:, 2] < 0.8 * it[:, 1]].mean() for it in (fast, slow)]
    assert yellowness[0] > 1.5 * yellowness[1]


def test_a_gltf_is_valid_and_loads_back_to_the_rows(paths: Path) -> None:
    walls, output = paths.with_suffix(".wkt"), paths.with_suffix(".glb")
    corners = [(0, -1), (6, -1), (6, 3), (0, 3), (0, -1)]
    walls.write_text(f"POLYGON (({', '.join(f'{EAST + x} {NORTH + y}' for x, y in corners)}))")
    cavalcade.replay(paths, output, geometry=walls)
    node("validate.js", output)
    east, north, _ = document_of(output)["asset"]["extras"]["origin"]

    whole, crowd = cavalcade.load(output).bake(), cavalcade.Crowd()
    one = crowd.spawn(whole)
    assert whole.clip_duration("crowd") == pytest.approx(4)
    assert "Walls" in [mesh.name for mesh in whole.meshes]
    for time, present, absent, x, y in [(1, 3, 8, 3.75, 0), (3, 8, 3, 3, 0.6)]:
        crowd.play(one, "crowd", start=time)
        root, gone = crowd.bone(one, [f"person {present}", f"person {absent}"])
        assert_allclose(root[:, 3], (EAST + x - east, 0, north - NORTH - y), atol=1e-3)
        assert np.linalg.det(root[:, :3]) == pytest.approx(1, abs=1e-4)
        assert not gone[:, :3].any()


@pytest.mark.parametrize(("body", "suffix"), [(None, ".usdc"), ("rider.glb", ".usda")])
def test_usds_own_skinning_gives_our_vertices(paths: Path, body: str | None, suffix: str) -> None:
    file = body and ROOT / "data" / body
    cavalcade.replay(paths, paths.with_suffix(suffix), body=file)
    stage, played = Usd.Stage.Open(str(paths.with_suffix(suffix))), scene_of(paths, file or None)
    for frame, (_, crowd, people) in enumerate(played.play(played.times())):
        roots = {id: UsdSkel.Root.Get(stage, f"/Replay/person_{id}") for id in (3, 8)}
        shown = [id for id, it in roots.items() if it.ComputeVisibility(frame) != "invisible"]
        assert shown == people.ids.tolist()
        if shown and frame % 10 == 0:
            assert_allclose(
                usd_vertices(roots[shown[0]], frame), crowd.vertices(people.instances[0]), atol=2e-3
            )


def usd_vertices(root: UsdSkel.Root, frame: int) -> np.ndarray:
    cache = UsdSkel.Cache()
    cache.Populate(root, Usd.PrimDefaultPredicate)
    [binding] = cache.ComputeSkelBindings(root, Usd.PrimDefaultPredicate)
    joints = cache.GetSkelQuery(binding.GetSkeleton()).ComputeSkinningTransforms(frame)
    meshes = []
    for target in binding.GetSkinningTargets():
        points = UsdGeom.Mesh(target.GetPrim()).GetPointsAttr().Get()
        assert target.ComputeSkinnedPoints(joints, points, frame)
        meshes.append(np.array(points))
    placement = np.array(binding.GetSkeleton().ComputeLocalToWorldTransform(frame))
    return np.concatenate(meshes) @ placement[:3, :3] + placement[3, :3]


@pytest.mark.parametrize("color", ["clothes", "speed"])
def test_a_page_plays_alone_and_shows_its_files_name_as_text(tmp_path: Path, color: str) -> None:
    name = "<img src=x onerror=alert(1)>$title&amp;.txt"
    cavalcade.replay(write_rows(tmp_path / name), tmp_path / "page.html", color=color)
    node("replay-page.js", tmp_path / "page.html", name)


@pytest.mark.parametrize(
    ("header", "scale", "options", "remedy"),
    [
        ("", 1, {}, "give it with --rate"),
        ("", 1, {"rate": 25}, "give it with --unit"),
        ("", 100, {"rate": 25, "unit": "m"}, "likely wrong; check --unit"),
        (HEADER, 1, {"rate": 10}, "states a rate of 25.0, so leave out --rate 10"),
        (HEADER, 1, {"format": "jupedsim"}, "cannot read it as jupedsim"),
        (HEADER + "3 nonsense\n", 1, {}, "cannot read it as text"),
        (HEADER + f"3 50 {EAST} {NORTH} 1\n", 1, {}, "person 3 is in two places"),
        (HEADER, 1, {"unit": "mm"}, "states a unit of m, so leave out --unit mm"),
        (HEADER, 1, {"zoom": 1e9}, "--zoom must be"),
        (HEADER, 1, {"start": 9}, "--start and --end"),
        (HEADER, 1, {"size": (321, 180)}, "--size must be even"),
    ],
)
def test_a_mistake_names_its_remedy_and_leaves_the_output(
    tmp_path: Path, header: str, scale: float, options: dict[str, Any], remedy: str
) -> None:
    output = tmp_path / "old.mp4"
    output.write_text("old")
    with pytest.raises(cavalcade.Error, match=remedy):
        cavalcade.replay(write_rows(tmp_path / "paths.txt", header, scale), output, **options)
    assert (output.read_text(), len(os.listdir(tmp_path))) == ("old", 2)


@pytest.mark.parametrize(
    ("words", "scale"), [("x/cm", 100), ("x/mm", 1000), ("(in mm)", 1000), ("in metres", 1)]
)
def test_a_headers_unit_holds_for_the_walls_too(tmp_path: Path, words: str, scale: int) -> None:
    rows, unit = reading.read(
        write_rows(tmp_path / "a.txt", f"# framerate: 25\n# {words}\n", scale),
        None,
        None,
        None,
        "floor",
    )
    assert_allclose([*rows.positions[0], rows.floor_heights[0]], (EAST + 2.5, NORTH, 1.7 / scale))
    crossed = [(0, 0), (4, 4), (4, 0), (0, 4), (0, 0)]
    (tmp_path / "a.wkt").write_text(
        f"POLYGON (({', '.join(f'{x * scale} {y * scale}' for x, y in crossed)}))"
    )
    assert reading.read_area(tmp_path / "a.wkt", unit).area == pytest.approx(8)


def test_rows_of_a_lost_person_are_a_gap(paths: Path) -> None:
    clean = scene_of(paths).rows
    paths.write_text(paths.read_text() + "\n3 51 0 0 0\n3 52 0 0 0\n8 111 nan nan 0")
    with pytest.warns(cavalcade.MalformedWarning, match="3 rows .* person 3 at 2.04 s"):
        assert_allclose(scene_of(paths).rows.positions, clean.positions)


def test_a_copy_of_a_replay_goes_on_alike(paths: Path, gait: cavalcade.Gait) -> None:
    replay = cavalcade.Replay(*reading.read(paths, None, None, None, None)[0][:3], [gait])
    crowd = cavalcade.Crowd(origin=replay.origin)
    replay.seek(crowd, 2.5)
    saved, saved_crowd = replay.copy(), crowd.copy()
    replay.seek(crowd, 3)
    saved.seek(saved_crowd, 3)
    assert saved_crowd.checksum() == crowd.checksum()


def test_odd_names_and_creeping_people_are_reported(tmp_path: Path) -> None:
    with pytest.raises(cavalcade.UnsupportedError, match="give --format"):
        cavalcade.replay(write_rows(tmp_path / "paths.dat"), tmp_path / "a.gif")
    with pytest.raises(cavalcade.InvalidArgumentError, match="it is an input"):
        cavalcade.replay(write_rows(tmp_path / "a.glb"), tmp_path / "a.glb", format="text")
    with pytest.warns(cavalcade.AmbiguousWarning, match="unit is likely wrong"):
        scene_of(write_rows(tmp_path / "paths.txt", ""), rate=25, unit="cm")


def test_a_missing_extra_or_script_is_named(paths: Path, tmp_path: Path) -> None:
    shutil.copytree(
        Path(cavalcade.__file__).parent,
        tmp_path / "cavalcade",
        ignore=shutil.ignore_patterns("page.js"),
    )
    arguments = ["replay", paths, "--output", "a.html"]
    without_pedpy = (
        "import sys; sys.modules['pedpy'] = None; import cavalcade.__main__ as m; m.main()"
    )
    for command, remedy in [
        (["-m", "cavalcade"], "Node.js"),
        (["-c", without_pedpy], "cavalcade[replay]"),
    ]:
        run = subprocess.run(
            [sys.executable, *command, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert (run.returncode, run.stderr[:6], remedy in run.stderr) == (1, "error:", True)


@pytest.mark.parametrize(
    ("name", "options", "count", "top_floor", "has_walls"),
    [
        ("00_01a.h5", {}, 46, 0, True),
        ("040_c_56_h-.txt", {}, 75, 0, False),
        ("stairs_trajectories.txt", {}, 7, 6, False),
        ("trajectories.sqlite", {}, 30, 0, True),
        ("uo-050-180-180.txt", {"rate": 16, "unit": "cm"}, 61, 0, False),
        ("vadere_postvis.traj", {}, 20, 0, False),
    ],
)
def test_everyone_in_a_real_file_stands_on_the_floor(
    corpus: Path, name: str, options: dict[str, Any], count: int, top_floor: float, has_walls: bool
) -> None:
    played, seen, clearances, top = (
        scene_of(corpus / "trajectories" / name, **options),
        set(),
        [],
        0,
    )
    for _, crowd, people in played.play(played.times(2)):
        seen |= set(people.ids.tolist())
        floors = crowd.placement(people.instances)[:, 1, 3]
        toes = crowd.bone(people.instances, ["Toe.L", "Toe.R"])[..., 1, 3].min(axis=-1)
        clearances.extend(toes - floors)
        top = max([top, *floors])
    assert (len(seen), round(top)) == (count, top_floor)
    assert_allclose(np.quantile(clearances, [0.05, 0.95]), 0.02, atol=0.2 if top_floor else 0.04)
    meshes = {mesh.name for mesh in played.scenery.meshes} if played.scenery else set()
    assert ("Walls" in meshes, "Floors" in meshes) == (has_walls, top_floor > 0)


def test_exported_characters_are_valid(tmp_path: Path) -> None:
    for name in ("pedestrian", "horse", "lance"):
        (tmp_path / f"{name}.glb").write_bytes(cavalcade.sample(name).bake().to_glb())
    node("validate.js", *tmp_path.iterdir())


def test_real_characters_export_to_valid_files(tmp_path: Path, corpus: Path) -> None:
    for folder in ("gltf", "fbx", "bvh"):
        for file in (corpus / folder).iterdir():
            if file.suffix in (".glb", ".gltf", ".fbx", ".bvh"):
                with warnings.catch_warnings(action="ignore"):
                    character = cavalcade.load(file).bake()
                (tmp_path / f"{file.name}.glb").write_bytes(character.to_glb())
    node("validate.js", *tmp_path.iterdir())


def test_the_manuals_keypoints_are_on_their_people() -> None:
    names: dict[str, Any] = {}
    exec((ROOT / "docs/replay.md").read_text().split("```python")[1].split("```")[0], names)
    columns, rows = names["keypoints"][:, 0].astype(int).T
    assert (names["instances"][rows, columns] == names["people"]).all()


def test_labels_agree_with_the_picture_and_the_joints() -> None:
    person, crowd = cavalcade.sample("pedestrian"), cavalcade.Crowd()
    people = crowd.spawn(person.bake(), [(0, 0, 0), (2, 3, 0)], up="z")
    shot = cavalcade.Shot(eye=(1, -5, 1.5), target=(1, 0, 1), size=(400, 300))
    drawing = cavalcade.draw(crowd, shot, labels=True)
    assert (drawing.pixels == cavalcade.draw(crowd, shot)).all()
    roles = [person.roles[it] for it in ("hips", "left_lower_leg", "right_upper_leg")]
    seen = np.insert(crowd.bone(people, roles)[..., 3], 3, 1, axis=-1) @ drawing.camera.T
    columns, rows = (seen[..., :2] / seen[..., 2:]).astype(int).transpose(2, 0, 1)
    assert (drawing.instances[rows, columns] == people[:, None]).all()
    assert_allclose(drawing.depth[rows, columns], seen[..., 2] - 0.08, atol=0.08)
    assert (drawing.instances[0, 0], drawing.depth[0, 0]) == (0, np.inf)
    floor = drawing.camera @ (1, -1, 0, 1)
    assert drawing.depth[int(floor[1] / floor[2]), 200] == pytest.approx(floor[2], rel=0.01)
