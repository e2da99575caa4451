"""Predicted masks as PNG files, in folders beside the CSV file that lists them."""

from __future__ import annotations

import io
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...storage.atomic import temporary_beside, write_atomically
from ...storage.file_names import portable_name
from ...storage.files import writing
from ..target_steps import Mask

MaskWriter = Callable[[Mask, NDArray[Any], str], list[str]]
"""Takes the step, each pixel's class and the output's suffix, and gives the cells that stand for the masks."""
OverwriteCheck = Callable[[Path], None]
"""Raises if a folder must not be written to."""


def _png(pixels: NDArray[Any], has_colors: bool) -> bytes:
    from PIL import Image

    if has_colors:
        grey = pixels < 2**24
        pixels = np.stack([np.where(grey, pixels, pixels >> shift & 255) for shift in (16, 8, 0)], axis=-1)
    picture = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint16 if pixels.max() > 255 else np.uint8)).save(picture, "PNG")
    return picture.getvalue()


class MaskFiles:
    """Saves predicted masks in folders beside the CSV file `output`.

    They are collected in hidden drafts. When the `with` block ends without an error, they replace those that the
    earlier CSV file listed.
    """

    def __init__(self, output: Path, protect: OverwriteCheck | None = None) -> None:
        self._output, self._protect = output, protect
        self._drafts: dict[Path, Path] = {}
        self._counts: dict[Path, int] = {}
        self._listed_before = ""

    @property
    def folders(self) -> list[Path]:
        """The folders that masks have been written for."""
        return list(self._drafts)

    def writer(self, names: Sequence[str]) -> MaskWriter:
        """Return a function that saves the masks of the images with these names, in the training masks' values."""

        def write(mask: Mask, classes: NDArray[Any], suffix: str) -> list[str]:
            folder = self._output.with_name(f"{self._output.stem} {portable_name('masks' + suffix)}")
            draft, known, cells = self._draft_for(folder), np.array(mask.values), []
            for name, pixels in zip(names, known[classes], strict=True):
                self._counts[folder] += 1
                file = f"{self._counts[folder]:04} {portable_name(Path(name).stem)}.png"
                write_atomically(draft / file, _png(pixels, bool(known.max() >= 2**24)))
                cells.append(f"{folder.name}/{file}")
            return cells

        return write

    def _draft_for(self, folder: Path) -> Path:
        if folder not in self._drafts:
            if self._protect:
                self._protect(folder)
            with writing(folder):
                if folder.is_file():
                    raise GradwireError(f"{folder} is a file, and the masks need a folder of that name. Rename it.")
                if self._output.exists():
                    self._listed_before = self._output.read_text(encoding="utf-8", errors="replace")
                self._drafts[folder], self._counts[folder] = temporary_beside(folder), 0
                self._drafts[folder].mkdir()
        return self._drafts[folder]

    def _put_in_place(self, draft: Path, folder: Path) -> None:
        stale = set(re.findall(rf"{re.escape(folder.name)}/(\d{{4,}} [^/\\\n]*\.png)", self._listed_before))
        with writing(folder):
            folder.mkdir(exist_ok=True)
            for file in list(draft.iterdir()):
                shutil.move(file, folder / file.name)
                stale.discard(file.name)
            for name in stale:
                (folder / name).unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                for folder, draft in self._drafts.items():
                    self._put_in_place(draft, folder)
        finally:
            for draft in self._drafts.values():
                shutil.rmtree(draft, ignore_errors=True)
