"""Exporting networks to other programs, and importing them.

- `deployment` has what every export starts from, and `verify` the engine's side of its check.
- `onnx_out`, `pytorch` and `predictor` write ONNX, PyTorch code and the NumPy predictor.
- `onnx_in` converts an ONNX file to a graph, `onnx_session` runs one, and `onnx_check` compares an
  export with the engine.
"""

from .deployment import Deployment, Result, Unexportable, deploy

__all__ = ["Deployment", "Result", "Unexportable", "deploy"]
