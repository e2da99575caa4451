"""Opening an image file, with the library that its format needs."""

from __future__ import annotations

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image, ImageFile, UnidentifiedImageError

from ...storage.limits import MAX_IMAGE_PIXELS

# Pillow knows more, but hands some of those to other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")


class UnusableImage(Exception):
    """Raised for a valid image that cannot be used. Its text is the reason, such as "it has 13 bands"."""


def library(name: str) -> Any:
    """Import a library that only some files need, and that an exported predictor may therefore lack."""
    try:
        return import_module(name)
    except ImportError:
        raise UnusableImage(f"reading it needs a library (pip install {name.replace('_', '-')})") from None


@contextmanager
def binary_file(source: Path | BinaryIO) -> Iterator[BinaryIO]:
    """Open a path for reading. A file that is open already is left open."""
    if not isinstance(source, Path):
        yield source
        return
    if not stat.S_ISREG(source.stat().st_mode):  # Opening a pipe can wait for ever.
        raise UnidentifiedImageError(source)
    with source.open("rb") as file:
        yield file


def first_bytes(file: BinaryIO) -> bytes:
    """Read the start of a file, which tells its format, and rewind it."""
    file.seek(0)
    start = file.read(64)
    file.seek(0)
    return start


def is_heic(start: bytes) -> bool:
    """Whether a file with these first bytes is a HEIC image."""
    return start[4:8] == b"ftyp" and any(brand in start for brand in _HEIC_BRANDS)


@contextmanager
def open_image(source: Path | BinaryIO) -> Iterator[ImageFile.ImageFile]:
    """Open an image with Pillow and read its header, without decoding it. One with too many pixels is refused."""
    with binary_file(source) as file:
        formats = list(_FORMATS)
        if is_heic(first_bytes(file)):
            library("pi_heif").register_heif_opener()
            formats = ["HEIF"]
        with Image.open(file, formats=formats) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise Image.DecompressionBombError(source)
            yield image
