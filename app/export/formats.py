"""The formats that a network can be exported in."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """One way to export a network. If it `predicts`, it holds a network that can be run."""

    title: str
    module: str
    """It has `write(request, path) -> ExportCheck`, and is imported when it is asked for."""
    suffix: str
    """Empty for a folder."""
    predicts: bool = False


FORMATS = {
    "onnx": Format("ONNX", "onnx_file", ".onnx", predicts=True),
    "pytorch": Format("PyTorch code", "torch_folder", "", predicts=True),
    "numpy": Format("NumPy predictor", "numpy_folder", "", predicts=True),
    "svg": Format("Figure (SVG)", "figure", ".svg"),
    "pdf": Format("Figure (PDF)", "figure", ".pdf"),
    "png": Format("Figure (PNG)", "figure", ".png"),
    "report": Format("Report", "report", ".html"),
    "bundle": Format("Bundle", "bundle", ".gwpack"),
}
