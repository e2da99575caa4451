"""The painters' former home, until their last callers import `thumbnails`."""

from .thumbnails import paint_photo, paint_thumbnail

__all__ = ["paint_photo", "paint_thumbnail"]
