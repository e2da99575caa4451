"""The canvas. It follows the document's notices, and knows nodes by their ids."""

from .canvas import Canvas

__all__ = ["Canvas"]
