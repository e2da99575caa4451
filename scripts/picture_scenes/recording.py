"""Filming the window, as an animated GIF."""

from collections.abc import Callable
from pathlib import Path

from PIL import Image

from support.user import User

from .camera import grab, pause, with_palette

_FRAME_SECONDS, _LAST_FRAME_SECONDS, _MAX_FRAMES, _COLORS = 0.3, 2.5, 100, 96


class Film:
    def __init__(self, user: User) -> None:
        self._user = user
        self._frames: list[Image.Image] = []

    def record(self, count: int) -> None:
        for _ in range(count):
            pause(self._user, _FRAME_SECONDS)
            self._frames.append(grab(self._user.window))

    def record_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            if len(self._frames) > _MAX_FRAMES:
                raise TimeoutError("The run did not get far enough.")
            self.record(1)

    def save(self, stem: Path) -> Path:
        """All frames get one palette, so that each stores only what has changed."""
        samples = self._frames[:: len(self._frames) // 3]
        sheet = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
        for place, frame in enumerate(samples):
            sheet.paste(frame, (0, place * frame.height))
        palette = with_palette(sheet, _COLORS)
        first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self._frames)
        seconds = [_FRAME_SECONDS] * len(others) + [_LAST_FRAME_SECONDS]
        file = stem.with_suffix(".gif")
        first.save(file, save_all=True, append_images=others, duration=[1000 * one for one in seconds], loop=0)
        return file
