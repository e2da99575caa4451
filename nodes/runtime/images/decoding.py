"""From an image file to pixels of one shape."""

from __future__ import annotations

import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from ....engine.errors import GradwireError
from ...storage.limits import MAX_IMAGE_PIXELS
from ..inputs.images import Pixels

# Pillow knows more, but hands some of those to other programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
DEEP_MODES = ("I;16", "I;16L", "I;16B", "I", "F")


@dataclass(frozen=True)
class Form:
    """The shape and type that image files are decoded to. Its `repr` is part of the image cache's keys."""

    shape: tuple[int, int, int]
    fit: str
    dtype: str = "uint8"
    """uint16 keeps the depth of 16-bit files. int32 is for masks, whose values are never mixed."""


def _fitted(image: Image.Image, form: Form, filter_: Image.Resampling) -> Image.Image:
    size = form.shape[1], form.shape[0]
    if image.size == size or form.fit == "stretch":
        return image.resize(size, filter_)
    if form.fit == "crop":
        return ImageOps.fit(image, size, filter_)
    scale = min(size[0] / image.width, size[1] / image.height)
    inner = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))), filter_)
    canvas = Image.new(image.mode, size)
    canvas.paste(inner, ((size[0] - inner.width) // 2, (size[1] - inner.height) // 2))
    return canvas


def _mask(image: Image.Image) -> Image.Image:
    """A palette's indices, greys, or colours as 0xRRGGBB."""
    if image.mode in ("P", "L", *DEEP_MODES):
        return Image.fromarray(np.asarray(image).astype(np.int32))
    colors = np.asarray(image.convert("RGBA"))
    if colors[..., 3].min() < 255:  # What is transparent is background, whatever colour lies under it.
        drawn = (colors[..., :3] != colors[0, 0, :3]).any()
        foreground = colors[..., :3] if drawn else [255] * 3
        image = Image.fromarray(np.where(colors[..., 3:] < 128, 0, foreground).astype(np.uint8))
    red, green, blue = np.moveaxis(np.asarray(image.convert("RGB")).astype(np.int32), -1, 0)
    is_grey = (red == green) & (green == blue)
    return Image.fromarray(np.where(is_grey, red, 1 << 24 | red << 16 | green << 8 | blue).astype(np.int32))


def open_image(file: Path | BinaryIO) -> ImageFile.ImageFile:
    """Open an image and read its header, without decoding it. One with too many pixels is refused."""
    if isinstance(file, Path) and not stat.S_ISREG(file.stat().st_mode):  # Opening a pipe can wait for ever.
        raise UnidentifiedImageError(file)
    image = Image.open(file, formats=FORMATS)
    if image.width * image.height > MAX_IMAGE_PIXELS:
        image.close()
        raise Image.DecompressionBombError(file)
    return image


def decode(path: Path | BinaryIO, form: Form) -> NDArray[Any]:
    """Decode an image file to the pixels of a form."""
    with open_image(path) as opened:
        if form.dtype != "int32":
            opened.draft(None, (2 * max(form.shape[:2]),) * 2)
        return pixels_of(opened, form)


def pixels_of(opened: Image.Image, form: Form) -> NDArray[Any]:
    """Bring an open image to a form, upright and with what is transparent shown on white."""
    image = ImageOps.exif_transpose(opened)
    if form.dtype == "int32":
        return np.asarray(_fitted(_mask(image), form, Image.Resampling.NEAREST), np.int32)[..., None]
    if image.mode in DEEP_MODES:
        grey = np.nan_to_num(np.asarray(image).astype(np.float32))
        grey *= 65535 if image.mode == "F" and grey.max() <= 1 else 1
        levels = np.asarray(_fitted(Image.fromarray(grey), form, Image.Resampling.BILINEAR)).clip(0, 65535)
        pixels = np.rint(levels if form.dtype == "uint16" else levels / 257)
    else:
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB").convert("L" if form.shape[2] == 1 else "RGB")
        pixels = np.asarray(_fitted(image, form, Image.Resampling.BILINEAR)).astype(form.dtype)
        pixels *= 257 if form.dtype == "uint16" else 1
    return np.array(np.broadcast_to(pixels.reshape(*form.shape[:2], -1), form.shape), form.dtype)


def try_decode(file: Path | BinaryIO, form: Form) -> tuple[NDArray[Any], str]:
    """Decode an image. If that fails, return black pixels and the reason, which is otherwise empty."""
    try:
        return decode(file, form), ""
    except FileNotFoundError:
        why = "it does not exist"
    except PermissionError:
        why = "you may not read it"
    except UnidentifiedImageError:
        is_empty = isinstance(file, Path) and file.is_file() and not file.stat().st_size
        why = "it is empty" if is_empty else "it is no image, or is damaged"
    except Image.DecompressionBombError:
        why = f"it has too many pixels, over {MAX_IMAGE_PIXELS:,}"
    except Exception as error:  # Pillow's decoders raise many kinds.
        why = f"it is damaged ({error})"
    return np.zeros(form.shape, form.dtype), why


def form_of(step: Pixels) -> Form:
    """Return the form that a fitted step takes its files in."""
    if step.shape[2] not in (1, 3):
        raise GradwireError(f"The model takes {step.shape[2]} channels, which no image file has. Give it a .npy file.")
    return Form(step.shape, step.fit, "uint16" if step.white == 65535 else "uint8")
