"""Loading, editing and baking."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cavalcade
from conftest import GAIT, ROOT

SAMPLES = ROOT / "tests/import/samples"


@pytest.mark.parametrize("suffix", ["gltf", "fbx", "bvh", "skeleton.xml", "ExportJson"])
@pytest.mark.filterwarnings("ignore::cavalcade.AssetWarning")
def test_every_format_loads_and_poses(suffix: str) -> None:
    arm = cavalcade.load(SAMPLES / f"arm.{suffix}").bake()
    crowd = cavalcade.Crowd()
    crowd.play(it := crowd.spawn(arm), arm.clips[0])
    assert (crowd.bones(it, ahead=arm.clip_duration(arm.clips[0]) / 2) != crowd.bones(it)).any()


def test_bad_files_raise_by_kind(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match=r"nowhere\.glb"):
        cavalcade.load(tmp_path / "nowhere.glb")
    with pytest.raises(cavalcade.FileError):
        cavalcade.load(tmp_path)
    cut = tmp_path / "cut.glb"
    cut.write_bytes((ROOT / "data/horse.glb").read_bytes()[:999])
    with pytest.raises(cavalcade.MalformedError, match=r"cut\.glb"):
        cavalcade.load(str(cut))
    with pytest.raises(cavalcade.UnsupportedError):
        cavalcade.load(__file__)


def test_what_is_passed_over_is_a_warning(tmp_path: Path) -> None:
    document = json.loads((SAMPLES / "arm.gltf").read_text())
    document["meshes"] = [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}]
    document["nodes"][0]["mesh"] = 0
    (tmp_path / "dots.gltf").write_text(json.dumps(document))
    with pytest.warns(cavalcade.AssetWarning, match="points"):
        cavalcade.load(tmp_path / "dots.gltf")


def test_a_retargeted_walk_becomes_a_loop() -> None:
    body, source = cavalcade.sample("rider"), cavalcade.sample("rider")
    source.retain_clips("Walk")
    report = body.retarget(source, prefix="take", skip=["Head"])
    assert report.clips == ["take|Walk"]
    assert ("Hips", "Hips") in report.pairs
    assert "Head" not in dict(report.pairs).values()
    assert body.make_loop("take|Walk").speed == pytest.approx(source.make_loop("Walk").speed, 0.01)
    assert "twin|Run" in body.retarget(body, prefix="twin").clips


def test_edits_leave_a_copy_alone() -> None:
    body = cavalcade.sample("rider")
    kept = copy.deepcopy(body)
    body.mirror("Wave", "Wave left")
    body.cut("Wave left", 0.25, 0.75)
    body.make_additive("Wave", reference=("Idle", 0))
    body.set_velocity("Walk", (0, 0, 2))
    body.add_marker("Wave left", "cheer", 0.1)
    body.retain_meshes([])
    body.feet = ["Foot.L"]
    baked = body.bake()
    assert baked.clip_duration("Wave left") == 0.5
    assert baked.clip_markers("Wave left") == [("cheer", 0.1)]
    assert_allclose(cavalcade.Gait(baked, ["Walk"]).paces, [2])
    assert (body.feet, baked.meshes) == (["Foot.L"], [])
    assert kept.bake() == cavalcade.sample("rider").bake() != baked


def test_an_unknown_name_has_its_near_matches_and_changes_nothing() -> None:
    body = cavalcade.sample("rider")
    with pytest.raises(cavalcade.UnknownNameError, match='did you mean "Walk"'):
        body.retain_clips(["Idle", "walk"])
    with pytest.raises(LookupError):
        body.make_gait(["Walk", "Sprint"])
    with pytest.raises(cavalcade.UnknownNameError, match="sword"):
        body.retain_meshes(["sword"])
    assert body.bake() == cavalcade.sample("rider").bake()


def test_a_message_gives_pythons_way_out(body: cavalcade.Character, tmp_path: Path) -> None:
    (tmp_path / "body.baked").write_bytes(body.to_bytes())
    with pytest.raises(cavalcade.UnsupportedError, match=r"`Character\.from_bytes`"):
        cavalcade.load(tmp_path / "body.baked")
    with pytest.raises(cavalcade.Error, match=r"`Armature\.make_gait`"):
        cavalcade.Gait(cavalcade.sample("rider").bake(), GAIT)
    with pytest.raises(cavalcade.Error, match="`head=`"):
        cavalcade.Gaze(cavalcade.sample("lance").bake())
    with pytest.raises(TypeError, match="`bake`"):
        cavalcade.Crowd().spawn(cavalcade.sample("lance"))
    with pytest.raises(cavalcade.InvalidArgumentError):
        cavalcade.Limb(body, "Hips")


def test_things_say_what_they_are(body: cavalcade.Character, gait: cavalcade.Gait) -> None:
    assert body.bones[body.parents[body.bones.index("Head")]] == "Neck"
    assert body.parents.min() == -1
    crowd = cavalcade.Crowd()
    assert repr(crowd) == "<Crowd of 0>"
    crowd.spawn(body, np.zeros((3, 3)))
    assert repr(crowd) == '<Crowd of 3: "rider">'
    assert repr(body) == f'<Character "rider": {len(body.bones)} bones, {len(body.clips)} clips>'
    assert repr(gait) == f"Gait({body!r}, {GAIT})"
    assert repr(cavalcade.Legs(body, locks=False)) == f"Legs({body!r}, locks=False)"
    assert {getattr(cavalcade, name).__module__ for name in cavalcade.__all__} == {"cavalcade"}


def test_everything_public_has_a_docstring() -> None:
    for name in cavalcade.__all__:
        item = getattr(cavalcade, name)
        assert item.__doc__, name
        for member, value in vars(item).items() if isinstance(item, type) else []:
            is_field = member in getattr(item, "__dataclass_fields__", ())
            assert member.startswith("_") or is_field or value.__doc__, f"{name}.{member}"


def test_a_horse_that_was_rigged_for_ik_has_legs_once_its_hooves_are_attached(corpus: Path) -> None:
    horse = cavalcade.load(corpus / "gltf/Horse.glb", meshes=False)
    with pytest.raises(cavalcade.Error, match=r"Armature\.attach_limbs"):
        cavalcade.Legs(horse.bake())
    assert len(horse.attach_limbs()) == 4
    assert cavalcade.Legs(horse.bake())
