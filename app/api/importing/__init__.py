"""Bringing networks in from ONNX, and giving them data to train on."""

from .adapting import adapt, adaptation, awaits_data
from .job import ONNX_SUFFIX, import_onnx, keep, open_onnx, start_from

__all__ = ["ONNX_SUFFIX", "adapt", "adaptation", "awaits_data", "import_onnx", "keep", "open_onnx", "start_from"]
