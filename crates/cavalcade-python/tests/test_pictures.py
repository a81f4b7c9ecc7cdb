"""Images and GIFs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import cavalcade
from cavalcade import Character, Crowd, InvalidArgumentError, Shot
from conftest import Handles

SMALL = Shot(size=(96, 64))


def livery(pixels: np.ndarray) -> np.ndarray:
    """Where the sample rider's red shows."""
    red, green, blue = np.moveaxis(pixels.astype(int), -1, 0)
    return (red > 1.8 * green) & (red > 1.8 * blue)


def skin(pixels: np.ndarray) -> np.ndarray:
    """Where the sample pedestrian's face and arms show."""
    red, green, blue = np.moveaxis(pixels.astype(int), -1, 0)
    return (red > 1.15 * green) & (red < 1.5 * green) & (green > 1.1 * blue)


def frames_of(path: Path) -> list[tuple[np.ndarray, int]]:
    with Image.open(path) as gif:
        frames = ImageSequence.Iterator(gif)
        return [(np.array(it.convert("RGB")), it.info["duration"]) for it in frames]


def test_a_picture_shows_the_crowd(crowd: Crowd, body: Character) -> None:
    assert not livery(cavalcade.draw(crowd, SMALL)).any()
    crowd.spawn(body, (300, 0, 0))
    pixels = cavalcade.draw(crowd, SMALL)
    assert (pixels.shape, pixels.dtype) == ((64, 96, 3), np.uint8)
    assert livery(pixels).sum() > 20


def test_an_eye_is_in_the_worlds_own_axes(body: Character) -> None:
    y_up, z_up = Crowd(), Crowd()
    y_up.spawn(body)
    z_up.spawn(body, [(1, 0, 0, 0), (0, 0, -1, 0), (0, 1, 0, 0)])
    first = cavalcade.draw(y_up, Shot(size=(96, 64), eye=(1, 1, 4), target=(0, 1, 0)))
    second = cavalcade.draw(z_up, Shot(size=(96, 64), eye=(1, -4, 1), target=(0, 0, 1), up="z"))
    assert livery(first).any()
    assert np.abs(first.astype(int) - second).mean() < 0.1


def test_one_crowd_is_played_as_a_copy(crowd: Crowd, people: Handles, tmp_path: Path) -> None:
    before = crowd.checksum()
    cavalcade.write_gif(tmp_path / "walk.gif", crowd, SMALL, fps=100, seconds=0.2)
    frames = frames_of(tmp_path / "walk.gif")
    assert [duration for _, duration in frames] == [20] * 10
    assert (frames[0][0] != frames[-1][0]).any()
    assert crowd.checksum() == before


def test_someone_who_comes_late_has_their_colours(body: Character, tmp_path: Path) -> None:
    def frames() -> Iterator[Crowd]:
        yield (crowd := Crowd())
        crowd.spawn(body)
        yield crowd

    cavalcade.write_gif(tmp_path / "late.gif", frames(), SMALL)
    assert [livery(it).any() for it, _ in frames_of(tmp_path / "late.gif")] == [False, True]


@pytest.mark.parametrize("progress", [True, False, None])
def test_a_bar_shows_where_it_is_wanted(
    crowd: Crowd,
    tmp_path: Path,
    capsys: pytest.CaptureFixture[str],
    monkeypatch: pytest.MonkeyPatch,
    progress: bool | None,
) -> None:
    monkeypatch.setattr(cavalcade._pictures, "_QUIET_SECONDS", 0)
    cavalcade.write_gif(tmp_path / "bar.gif", [crowd] * 3, SMALL, progress=progress)
    assert ("drawing" in capsys.readouterr().err) == bool(progress)


def test_a_gif_that_fails_leaves_the_old_file(crowd: Crowd, tmp_path: Path) -> None:
    def interrupted() -> Iterator[Crowd]:
        yield crowd
        raise KeyboardInterrupt

    path = tmp_path / "old.gif"
    path.write_text("old")
    for frames, options, kind, message in [
        (interrupted(), {}, KeyboardInterrupt, None),
        ([], {}, InvalidArgumentError, "frames is empty"),
        ([None], {}, TypeError, "Crowd"),
        (crowd, {}, InvalidArgumentError, "seconds is needed"),
        ([crowd], {"fps": float("nan")}, InvalidArgumentError, "fps must be"),
        ([crowd], {"shot": Shot(size=(0, 9))}, InvalidArgumentError, "size"),
    ]:
        with pytest.raises(kind, match=message):
            cavalcade.write_gif(path, frames, **options)
    assert [(it.name, it.read_text()) for it in tmp_path.iterdir()] == [("old.gif", "old")]
    with pytest.raises(OSError, match="folder does not exist"):
        cavalcade.write_gif(tmp_path / "no/such.gif", [crowd])
