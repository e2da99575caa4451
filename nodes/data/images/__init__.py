"""Images: folders of files, IDX and NumPy arrays, and columns of paths."""

from .paths import read_paths
from .sizing import ImageOptions
from .source import ImageSource, holds_images

__all__ = ["ImageOptions", "ImageSource", "holds_images", "read_paths"]
