"""From an ONNX file to a graph of ordinary nodes with weights. Importing this imports onnx."""

from .context import Unsupported
from .conversion import Conversion, convert
from .ends import fixed_batch
from .reading import Original, read_onnx

__all__ = ["Conversion", "Original", "Unsupported", "convert", "fixed_batch", "read_onnx"]
