"""Writing a network as ONNX."""

from .boundary import Boundary
from .model import METADATA_KEY, onnx_model

__all__ = ["METADATA_KEY", "Boundary", "onnx_model"]
