"""The scenes of the manual's pictures. Each works one window, and yields pictures by name as it goes.

`camera` takes and saves pictures, and `recording` films. The scenes are in `tables`, `images` and `lessons`.
"""

from . import images, lessons, tables
from .camera import SCENES

__all__ = ["SCENES", "images", "lessons", "tables"]
