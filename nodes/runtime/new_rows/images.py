"""The reader of images."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..file_samples import FileSamples
from ..image_stack import ImageStack
from ..images.decoding import Form, form_of
from ..images.discovery import holds_images
from ..images.in_memory import read_pictures
from ..images.loader import ImageLoader
from ..images.new_images import read_all_images, read_image_part
from ..images.pixel_range import match_pixel_range
from ..inputs.images import Pixels
from ..schema import Schema
from ..tables.path_columns import Decoded
from .files import FileReader


@dataclass(frozen=True)
class ImageReader(FileReader):
    """Reads images with a `loader`. For training, `choose_form` decides their size from the files."""

    kind = Pixels

    loader: ImageLoader = field(default_factory=ImageLoader)
    choose_form: Callable[[Sequence[Path], Any], Form] | None = None

    def holds(self, path: Path) -> bool:
        return holds_images(path)

    def decode(self, files: Sequence[Path], names: list[str], identity: str, fitted: Any) -> Decoded:
        form = self.choose_form(files, fitted) if self.choose_form else form_of(fitted)
        return self.loader.decode_all(files, names, form, identity)

    def read_part(self, path: Path, schema: Schema, scored: bool, part: str) -> FileSamples:
        return read_image_part(path, schema, scored, part, self.loader)

    def read_all(self, path: Path, schema: Schema) -> list[FileSamples]:
        return read_all_images(path, schema, self.loader)

    def read_memory(self, data: Any, step: Pixels) -> FileSamples:
        return read_pictures(data, step)

    def match_training(self, step: Pixels, values: ImageStack, where: str) -> tuple[ImageStack, list[str]]:
        return match_pixel_range(step, values, where)


READER = ImageReader
