"""Images that are more than bytes in grey or colour: 16-bit, signed and float values, and many bands.

Pillow cuts most of these to 8 bits or cannot open them, so tifffile, imagecodecs and pi-heif read such files.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin

from ...storage.limits import MAX_IMAGE_PIXELS
from .opening import UnusableImage, first_bytes, is_heic, library, open_image

DEEP_MODES = ("I;16", "I;16L", "I;16B", "I", "F")
"""Pillow's modes of one band with more than 8 bits."""

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_PREMULTIPLIED, _ALPHA = 1, 2
_GDAL_NO_DATA = 42113
_LARGEST_VALUE = 1e30
"""Beyond this, a value is a mark for no data. Programs write the most negative float for that."""
_MAX_BANDS = 1024


@dataclass(frozen=True)
class ImageHeader:
    """What a file says about its image, before that is decoded."""

    size: tuple[int, int]
    """The height and width, when it is upright."""
    bands: int
    """With alpha."""
    dtype: np.dtype[Any]
    has_alpha: bool = False
    """Whether the last band is marked as alpha."""
    has_pages: bool = False
    """Whether the bands are the file's pages, which may be separate images."""


@dataclass(frozen=True)
class Raster:
    """An upright image as height×width×bands, with the values and the number type of its file."""

    values: NDArray[Any]
    has_alpha: bool = False
    has_pages: bool = False

    @classmethod
    def of(cls, image: Image.Image, dtype: Any = None) -> Raster:
        """Take the values of one of Pillow's images, which is upright."""
        if image.mode == "P":
            image = image.convert("RGB")
        values = np.atleast_3d(np.asarray(image, dtype))
        return cls(_without_gaps(values), has_alpha=image.mode in ("LA", "RGBA"))

    @property
    def top(self) -> int | None:
        """The value of white for 8 and 16 bits without a sign. Other types have none."""
        dtype = self.values.dtype
        return int(np.iinfo(dtype).max) if dtype.kind == "u" and dtype.itemsize <= 2 else None

    @property
    def opaque(self) -> float:
        """The value of an opaque pixel in the alpha band."""
        return float(self.top or max(1, self.values[..., -1].max()))


def is_turned(orientation: object) -> bool:
    """Whether an EXIF orientation swaps height and width."""
    return orientation in (5, 6, 7, 8)


def _upright(values: NDArray[Any], orientation: object) -> NDArray[Any]:
    if is_turned(orientation):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values[::-1] if orientation in (3, 4, 7, 8) else values


def _without_gaps(values: NDArray[Any], no_data: float = math.nan) -> NDArray[Any]:
    """Put 0 where signed or float values are missing."""
    if values.dtype.kind not in "if":
        return values
    with np.errstate(over="ignore"):
        known = (np.abs(values.astype(np.float32)) < _LARGEST_VALUE) & (values != no_data)
    return np.where(known, values, 0)


def _is_raster_tiff(file: BinaryIO, start: bytes) -> bool:
    """Whether Pillow would lose some of a TIFF file's values."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(start[: 16 if start[2:3] == b"+" else 8])
    file.seek(tags.next)
    tags.load(file)
    photometric = tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION)
    if photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):  # Such as a palette, CMYK or JPEG's YCbCr.
        return False
    bits, bands = max(tags.get(TiffImagePlugin.BITSPERSAMPLE, (1,))), tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1)
    if set(tags.get(TiffImagePlugin.SAMPLEFORMAT, (1,))) != {1}:
        return True
    if bands == 1 and photometric == _BLACK_IS_ZERO and bits >= 8:
        return bits not in (8, 16) or bool(tags.next)
    if tags.get(TiffImagePlugin.EXTRASAMPLES) in ((_PREMULTIPLIED,), (_ALPHA,)):
        bands -= 1
    return bits > 8 or bands != (3 if photometric == _RGB else 1) or (bits == 8 and _has_shape_note(tags))


def _has_shape_note(tags: TiffImagePlugin.ImageFileDirectory_v2) -> bool:
    """Whether tifffile has spread an array over several pages, and noted its shape in the first."""
    return bool(tags.next) and str(tags.get(TiffImagePlugin.IMAGEDESCRIPTION, "")).startswith('{"shape"')


def _is_raster_png(start: bytes) -> bool:
    """Whether a file is a PNG with 16 bits and several bands."""
    return start.startswith(b"\x89PNG") and start[24:25] == b"\x10" and start[25:26] != b"\0"


def _band_axis(axes: str, shape: tuple[int, ...]) -> int:
    """Choose among three axes, named as tifffile names them. Q is an axis of an array that was saved with no names."""
    if axes[0] == "Q":
        return 2 if shape[2] < shape[0] else 0
    return 2 if axes[:2] == "YX" else 0


def _tiff_header(series: Any) -> ImageHeader:
    """Describe a TIFF file's first image. Of one with more than three axes, the first three-axis slice counts."""
    page, shape, axes = series.keyframe, series.shape[-3:], series.axes[-3:]
    if series.dtype.kind not in "biuf":
        raise UnusableImage(f"its values are of the type {series.dtype}")
    if len(shape) < 3:
        shape, axes = (1, 1, *shape)[-3:], "SYX"
    axis = _band_axis(axes, shape)
    height, width = (size for place, size in enumerate(shape) if place != axis)
    if math.prod(series.shape) > 4 * MAX_IMAGE_PIXELS or height * width > MAX_IMAGE_PIXELS:
        raise Image.DecompressionBombError
    if shape[axis] > _MAX_BANDS:
        raise UnusableImage(f"it has {shape[axis]:,} bands or pages, over {_MAX_BANDS:,}")
    is_marked = tuple(page.extrasamples) in ((_PREMULTIPLIED,), (_ALPHA,))
    return ImageHeader(
        (width, height) if is_turned(page.tags.valueof(ExifTags.Base.Orientation)) else (height, width),
        shape[axis],
        series.dtype,
        has_alpha=is_marked and axes[axis] == "S" and shape[axis] in (2, 4),
        has_pages=axes[axis] in "IZT",
    )


def _read_tiff(file: BinaryIO) -> Raster:
    with library("tifffile").TiffFile(file, offset=0, name="image") as tiff:
        series = tiff.series[0]
        header, page = _tiff_header(series), series.keyframe
        if page.compression != 1:
            library("imagecodecs")
        values = series.asarray(maxworkers=1)
        orientation, no_data = page.tags.valueof(ExifTags.Base.Orientation), page.tags.valueof(_GDAL_NO_DATA)
    if values.ndim < 3:
        values = np.atleast_2d(values)[..., None]
    else:
        values = values.reshape(-1, *values.shape[-3:])[0]
        values = np.moveaxis(values, _band_axis(series.axes[-3:], values.shape), -1)
    values = _without_gaps(_upright(values, orientation), float(no_data or "nan"))
    return Raster(values, header.has_alpha, header.has_pages)


def _read_png(file: BinaryIO) -> Raster:
    with open_image(file) as image:
        # The method of PNG files would first decode the image.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    file.seek(0)
    values = library("imagecodecs").png_decode(file.read())
    return Raster(_upright(values, orientation), has_alpha=values.shape[2] in (2, 4))


def _is_deep_heic(file: BinaryIO) -> bool:
    """Whether a file is a HEIC image with 10 or 12 bits."""
    if not is_heic(first_bytes(file)):
        return False
    with open_image(file) as image:
        return bool(image.info["bit_depth"] > 8)


def _read_heic(file: BinaryIO) -> Raster:
    """The library turns the image upright, and scales its values to 16 bits."""
    file.seek(0)
    image = library("pi_heif").open_heif(file, convert_hdr_to_8bit=False)
    return Raster(np.atleast_3d(np.array(image)), has_alpha=image.has_alpha)


def read_raster(file: BinaryIO) -> Raster | None:
    """Read a file of which Pillow would lose some values. For any other, return None."""
    start = first_bytes(file)
    if start.startswith(_TIFF_STARTS) and _is_raster_tiff(file, start):
        return _read_tiff(file)
    if _is_deep_heic(file):
        return _read_heic(file)
    return _read_png(file) if _is_raster_png(start) else None


def dtype_of(image: Image.Image) -> np.dtype[Any]:
    """Return the type of the values in the file of one of Pillow's images."""
    if image.mode not in DEEP_MODES:
        return np.dtype(np.uint8)
    if image.mode == "F":
        return np.dtype(np.float32)
    return np.dtype(np.int32 if image.mode == "I" and image.format != "PPM" else np.uint16)


def read_header(file: BinaryIO) -> ImageHeader:
    """Describe an image of any format without decoding it."""
    start = first_bytes(file)
    is_tiff = start.startswith(_TIFF_STARTS)
    if is_tiff and _is_raster_tiff(file, start):
        with library("tifffile").TiffFile(file, offset=0, name="image") as tiff:
            return _tiff_header(tiff.series[0])
    with open_image(file) as image:
        width, height = image.size
        size = (width, height) if is_turned(image.getexif().get(ExifTags.Base.Orientation)) else (height, width)
        header = ImageHeader(size, 1 if image.mode in ("1", "L", "LA", *DEEP_MODES) else 3, dtype_of(image))
        # Only in a TIFF file may what is marked as alpha be a band of measurements.
        if is_tiff and image.mode in ("LA", "RGBA"):
            return replace(header, bands=header.bands + 1, has_alpha=True)
    if _is_raster_png(start):
        return replace(header, bands=3 if start[25] & 2 else 1, dtype=np.dtype(np.uint16))
    return replace(header, dtype=np.dtype(np.uint16)) if _is_deep_heic(file) else header
