"""Writing graphs and models in forms that need no Gradwire."""

from .job import FORMATS, export

__all__ = ["FORMATS", "export"]
