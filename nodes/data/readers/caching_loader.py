"""The product's image loader."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from ...runtime.image_stack import ImageStack
from ...runtime.images.decoding import Form
from ...runtime.images.loader import ImageLoader
from ...runtime.inputs.files import FileStep
from ...runtime.inputs.images import Pixels
from ...runtime.new_rows.files import FileReader, reader_of
from ...runtime.new_rows.images import ImageReader
from .array_copies import read_npy
from .image_cache import decode_all

# `open_image` holds a limit of its own.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class CachingImageLoader(ImageLoader):
    """Decodes each file once into a cache on disk, and shields arrays from later changes to their files."""

    def decode_all(
        self, files: Sequence[Path], names: list[str], form: Form, identity: str
    ) -> tuple[ImageStack, dict[int, str]]:
        return decode_all(files, names, form, identity)

    def read_npy(self, path: Path) -> NDArray[Any]:
        return read_npy(path)


def fast_reader(kind: type[FileStep], choose_form: Callable[[Sequence[Path], Any], Form] | None = None) -> FileReader:
    """Make the product's reader of a kind. That of images has the cache, and `choose_form` if they are for training."""
    return ImageReader(CachingImageLoader(), choose_form) if kind is Pixels else reader_of(kind)
