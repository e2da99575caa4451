"""Small pictures of the images that are in view, decoded on other threads."""

from __future__ import annotations

import os
import threading
from collections import OrderedDict, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage, QPixmap

from .....nodes.data.sources.image_list import ArrayImage, ImageList
from .....nodes.runtime.cards import card_picture
from .....nodes.runtime.images.decoding import thumbnail
from ...state.background import start_thread
from ...widgets.timers import repeating_timer

_THREADS = max(1, min(4, (os.cpu_count() or 1) - 1))
_KEPT_PIXELS = 40_000_000
_LOWEST_FRAME = 0.35
_BLOCKY_SIDE = 32
"""The pixels of an image that is no larger are shown as squares."""

_Pixels = NDArray[np.uint8]


def frame_height(images: ImageList, side: int) -> int:
    """Return the height of the frames that are `side` wide. Those of wide images are lower than a square."""
    return max(1, round(side * min(max(images.height_ratio, _LOWEST_FRAME), 1)))


def _decode(root: Path, image: str | ArrayImage, side: int, height: int) -> _Pixels:
    if isinstance(image, str):
        pixels = thumbnail(root / image, side)
    else:
        pixels = card_picture(image.stack[image.row : image.row + 1].read()[0], 255)
    picture = Image.fromarray(np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3))))
    resampling = Image.Resampling.NEAREST if max(picture.size) <= _BLOCKY_SIDE else Image.Resampling.BICUBIC
    scale = min(side / picture.width, height / picture.height)
    return np.asarray(picture.resize([max(1, round(length * scale)) for length in picture.size], resampling))


@dataclass
class _Work:
    """What the threads see. It holds nothing of Qt."""

    images: ImageList
    side: int
    wanted: deque[int] = field(default_factory=deque)
    begun: set[int] = field(default_factory=set)
    done: deque[tuple[int, _Pixels | None]] = field(default_factory=deque)

    def run(self) -> None:
        height = frame_height(self.images, self.side)
        with suppress(IndexError):  # No more is wanted.
            while True:
                row, pixels = self.wanted.popleft(), None
                self.begun.add(row)
                with suppress(Exception):  # Pillow's decoders raise many kinds.
                    pixels = _decode(self.images.root, self.images.images[row], self.side, height)
                self.done.append((row, pixels))


class Thumbnails(QObject):
    """Decodes the images that are asked for, and keeps the latest. What has been scrolled past is skipped."""

    arrived = Signal(object)
    """The rows that have just got their pictures."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._work, self._ratio = _Work(ImageList(), 1), 1.0
        self._threads: list[threading.Thread] = []
        self._kept: OrderedDict[int, QPixmap] = OrderedDict()
        self._timer = repeating_timer(self, self._collect, 12)

    @property
    def is_busy(self) -> bool:
        """Whether pictures are still to come."""
        return self._timer.isActive()

    def reset(self, images: ImageList, side: int, ratio: float) -> None:
        """Forget all pictures. The next ones fit a frame that is `side` wide, on a screen with this ratio of pixels."""
        self.stop()
        self._work, self._ratio, self._threads = _Work(images, round(side * ratio)), ratio, []
        self._kept.clear()

    def stop(self) -> None:
        """Decode no more."""
        self._work.wanted.clear()

    def get(self, row: int) -> QPixmap | None:
        """Return an image's picture, or None if it has not come yet. It is null if the image cannot be read."""
        return self._kept.get(row)

    def want(self, rows: Iterable[int]) -> None:
        """Decode these images next, in this order, in place of any that wait."""
        work = self._work
        work.wanted.clear()
        for row in rows:
            if row in self._kept:
                self._kept.move_to_end(row)
            elif row not in work.begun:
                work.wanted.append(row)
        if work.wanted:
            self._start_threads()
            if not self._timer.isActive():
                self._timer.start()

    def _start_threads(self) -> None:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        while self._work.wanted and len(self._threads) < _THREADS:
            self._threads.append(start_thread(self._work.run))

    def _collect(self) -> None:
        work, rows = self._work, []
        self._start_threads()
        if not self._threads:
            self._timer.stop()
        while work.done:
            row, pixels = work.done.popleft()
            self._kept[row] = QPixmap() if pixels is None else self._pixmap(pixels)
            work.begun.discard(row)
            rows.append(row)
        while len(self._kept) * work.side**2 > _KEPT_PIXELS:
            self._kept.popitem(last=False)
        if rows:
            self.arrived.emit(rows)

    def _pixmap(self, pixels: _Pixels) -> QPixmap:
        height, width = pixels.shape[:2]
        content = pixels.tobytes()
        pixmap = QPixmap.fromImage(QImage(content, width, height, 3 * width, QImage.Format.Format_RGB888))
        pixmap.setDevicePixelRatio(self._ratio)
        return pixmap
