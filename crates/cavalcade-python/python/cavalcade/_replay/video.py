"""A replay as an MP4 or a GIF. Each frame is encoded as soon as it is drawn."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from cavalcade._errors import InvalidArgumentError
from cavalcade._native import Film
from cavalcade._pictures import MAX_GIF_FPS, PALETTE_FRAMES, Shot, mixed, new_studio
from cavalcade._replay.scene import SPEED_COLORS, Scene

_INK, _PAPER = (30, 30, 30), (255, 255, 255)


def write_mp4(path: Path, scene: Scene, shot: Shot) -> None:
    """Write H.264, which browsers and slides play."""
    if any(side % 2 for side in shot.size):
        raise InvalidArgumentError(f"--size must be even each way for an MP4, not {shot.size}")
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        rate = Fraction(scene.fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options={"preset": "veryfast", "crf": "21"})
        stream.codec_context.width, stream.codec_context.height = shot.size
        for pixels in _pictures(scene, shot, scene.times()):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def write_gif(path: Path, scene: Scene, shot: Shot) -> None:
    """Write a GIF, whose one palette comes from a few frames."""
    fps = min(scene.fps, MAX_GIF_FPS)
    times, film = scene.times(fps), Film(path)
    samples = times[np.linspace(0, len(times) - 1, PALETTE_FRAMES, dtype=int)]
    film.use_colors_of(mixed(list(_pictures(scene, shot, samples))))
    for pixels in _pictures(scene, shot, times):
        film.add(pixels, 1 / fps)
    film.finish()


def _pictures(scene: Scene, shot: Shot, times: NDArray[np.float64]) -> Iterator[NDArray[np.uint8]]:
    studio, (width, height) = new_studio(shot), shot.size
    em = max(min(height // 26, width // 40), 6)
    font = ImageFont.load_default(em)
    legend = _legend(scene.top_speed, em, font) if scene.top_speed else None
    clock_width = max(font.getlength(f"{it:.1f} s") for it in (scene.start, scene.end))
    for time, crowd, _ in scene.play(times):
        picture = Image.fromarray(studio.paint(crowd, 0))
        pen = ImageDraw.Draw(picture)
        pen.rectangle((em / 2, em / 2, clock_width + 1.5 * em, 2.1 * em), _PAPER)
        pen.text((clock_width + em, 1.3 * em), f"{time:.1f} s", _INK, font, anchor="rm")
        played = (time - scene.start) / (scene.end - scene.start or 1)
        pen.rectangle((0, height - em / 3, width, height), _PAPER)
        pen.rectangle((0, height - em / 3, max(played, 0) * width, height), _INK)
        if legend:
            picture.paste(legend, (width - legend.width - em // 2, em // 2))
        yield np.asarray(picture)


def _legend(
    top_speed: float, em: int, font: ImageFont.FreeTypeFont | ImageFont.ImageFont
) -> Image.Image:
    legend = Image.new("RGB", (9 * em, 3 * em), _PAPER)
    colors = Image.fromarray((255 * SPEED_COLORS[None]).round().astype(np.uint8))
    legend.paste(colors.resize((8 * em, em * 3 // 4)), (em // 2, em // 2))
    pen = ImageDraw.Draw(legend)
    pen.text((0.5 * em, 2.1 * em), "0", _INK, font, anchor="lm")
    pen.text((8.5 * em, 2.1 * em), f"{top_speed:g}+ m/s", _INK, font, anchor="rm")
    return legend
