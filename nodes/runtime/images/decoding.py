"""From an image file to pixels of one shape."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from ....engine.errors import GradwireError
from ...numerals import number_text
from ...storage.limits import MAX_IMAGE_PIXELS
from ..cards import visible_channels
from ..inputs.images import Pixels
from .opening import UnusableImage, binary_file, open_image
from .rasters import DEEP_MODES, Raster, dtype_of, read_header, read_raster

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Form:
    """The shape and type that image files are decoded to. Its `repr` is part of the image cache's keys."""

    shape: tuple[int, int, int]
    fit: str
    dtype: str = "uint8"
    """uint16 keeps 16 bits, and float32 signed and float values. int32 is for masks, whose values are never mixed."""
    white: float | None = None
    """What the white of an 8-bit file becomes. With None, a file gives only what Pillow reads of it, cut to the range
    of `dtype`. Models whose step has no `decoded_as` were trained on that.
    """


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


def _bands_text(count: int) -> str:
    return "1 band" if count == 1 else f"{count:,} bands"


def _with_channels(raster: Raster, channels: int) -> NDArray[np.float32]:
    """Bring a raster to a number of channels. Grey and colour become each other, and other numbers must match."""
    values, bands = raster.values.astype(np.float32), raster.values.shape[2]
    if bands == channels:
        return values
    if channels in (1, 3):
        if raster.has_pages:
            values = values[..., :1]
        elif raster.has_alpha:
            alpha = values[..., -1:] / raster.opaque
            values = np.asarray(values[..., :-1] * alpha + raster.opaque * (1 - alpha), np.float32)
        if values.shape[2] == 1:
            return np.repeat(values, channels, axis=2)
        if values.shape[2] in (3, 4):
            return values[..., :3] if channels == 3 else (values[..., :3] * _LUMA).sum(axis=2, keepdims=True)
    raise UnusableImage(f"it has {_bands_text(bands)}, but the network takes {channels:,}")


def _scale_for(raster: Raster, values: NDArray[np.float32], form: Form) -> float:
    """Return the factor that brings a raster's values to the scale of a form."""
    assert form.white is not None
    if form.dtype == "float32":
        # Sixteen bits mostly hold counts, in the same unit as their signed and float neighbours.
        is_scaled = raster.top == 255 or form.white == 1
        return form.white / raster.top if raster.top and is_scaled else 1
    if raster.top:
        return form.white / raster.top
    low, high = float(values.min()), float(values.max())
    if low < 0 or high > form.white:
        raise UnusableImage(
            f"its values run from {number_text(low, 6)} to {number_text(high, 6)}, but the network takes 0 to "
            f"{form.white:,.0f}"
        )
    return form.white if raster.values.dtype.kind in "bf" and high <= 1 else 1


def _raster_pixels(raster: Raster, form: Form) -> NDArray[Any]:
    values = _with_channels(raster, form.shape[2])
    values = values * np.float32(_scale_for(raster, values, form))
    if values.shape != form.shape:
        bands = (Image.fromarray(band) for band in np.moveaxis(values, -1, 0))
        values = np.stack([np.asarray(_fitted(band, form, Image.Resampling.BILINEAR)) for band in bands], axis=-1)
    return np.ascontiguousarray(values if form.dtype == "float32" else np.rint(values), form.dtype)


def decode(path: Path | BinaryIO, form: Form) -> NDArray[Any]:
    """Decode an image file to the pixels of a form."""
    with binary_file(path) as file:
        if form.white is not None and (raster := read_raster(file)):
            return _raster_pixels(raster, form)
        with open_image(file) as opened:
            if form.dtype != "int32":
                opened.draft(None, (2 * max(form.shape[:2]),) * 2)
            return pixels_of(opened, form)


def pixels_of(opened: Image.Image, form: Form) -> NDArray[Any]:
    """Bring an open image to a form, upright and with what is transparent shown on white."""
    image = ImageOps.exif_transpose(opened)
    if form.dtype == "int32":
        return np.asarray(_fitted(_mask(image), form, Image.Resampling.NEAREST), np.int32)[..., None]
    if form.white is not None and (image.mode in DEEP_MODES or form.shape[2] not in (1, 3)):
        return _raster_pixels(Raster.of(image, dtype_of(opened)), form)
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
        if form.dtype == "uint16":
            pixels *= 257
        elif form.dtype == "float32" and form.white:
            pixels *= form.white / 255
    return np.array(np.broadcast_to(pixels.reshape(*form.shape[:2], -1), form.shape), form.dtype)


def array_pixels(values: NDArray[Any], form: Form) -> NDArray[Any]:
    """Bring an array of height×width×bands to a form that has a `white`, as if it had been read from a file."""
    return _raster_pixels(Raster(values), form)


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
        why = "it is empty" if is_empty else "it is not an image, or is damaged"
    except UnusableImage as reason:
        why = str(reason)
    except Image.DecompressionBombError:
        why = f"it has too many pixels, over {MAX_IMAGE_PIXELS:,}"
    except Exception as error:  # Pillow's decoders raise many kinds.
        why = f"it is damaged ({error})"
    return np.zeros(form.shape, form.dtype), why


def thumbnail(path: Path, side: int) -> NDArray[np.uint8]:
    """Decode an image for the screen: as RGB, in its own proportions, and with no side longer than `side`.

    Of many bands, the first three are shown. Values beyond 8 bits are stretched over the image's own range.
    """
    with binary_file(path) as file:
        header = read_header(file)
        height, width = (max(1, length * side // max(side, *header.size)) for length in header.size)
        channels = 3 if header.has_alpha or header.has_pages else header.bands
        if header.dtype == np.uint8:
            pixels = visible_channels(decode(file, Form((height, width, channels), "stretch", "uint8", 255.0)))
        else:
            values = visible_channels(decode(file, Form((height, width, channels), "stretch", "float32", 65535.0)))
            pixels = np.rint((values - values.min()) / (np.ptp(values) or 1) * 255)
    return np.array(np.broadcast_to(pixels, (height, width, 3)), np.uint8)


def form_of(step: Pixels) -> Form:
    """Return the form that a fitted step takes its files in."""
    if step.decoded_as:
        return Form(step.shape, step.fit, step.decoded_as, step.white)
    if step.shape[2] not in (1, 3):
        raise GradwireError(
            f"The model takes arrays of {step.shape[2]} channels, not image files. Give it a .npy file."
        )
    return Form(step.shape, step.fit, "uint16" if step.white == 65535 else "uint8")
