"""Writing a network as ONNX."""

from .boundary import Boundary
from .conventional import Conventional
from .model import METADATA_KEY, onnx_model

__all__ = ["METADATA_KEY", "Boundary", "Conventional", "onnx_model"]
