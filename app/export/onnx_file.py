"""Writing an ONNX file, and running it in onnxruntime beside the engine."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ...engine.errors import GradwireError
from ...nodes.exchange.onnx_check import difference_from_engine
from ...nodes.exchange.onnx_out import Boundary, ImportedBoundary, boundary_for, onnx_model
from ...nodes.exchange.onnx_session import open_session
from ..models.onnx_import.own_exports import embed_model
from .request import ExportCheck, ExportRequest


def _rounding(boundary: Boundary) -> float:
    ends = boundary.outputs.values() if isinstance(boundary, ImportedBoundary) else ()
    return float(np.finfo(np.float16).eps) if any(one.dtype == "float16" for one in ends) else 0.0


def write(request: ExportRequest, path: Path) -> ExportCheck:
    """Write the ONNX file, and compare onnxruntime's outputs with the engine's."""
    boundary = boundary_for(request.deployment, plain=request.plain)
    written = onnx_model(boundary, request.title)
    if request.plain:
        embed_model(written, boundary, request.model, request.folder)
    path.write_bytes(written.SerializeToString())
    notices = boundary.encoder.inputs.notices() if boundary.encoder else []
    try:
        difference = difference_from_engine(open_session(path), boundary)
        return ExportCheck(difference, notices=notices, rounding=_rounding(boundary))
    except ImportError as error:
        unchecked = f"onnxruntime cannot be loaded ({error}). Install it with: pip install onnxruntime"
        return ExportCheck(unchecked=unchecked, notices=notices)
    except Exception as error:
        if not type(error).__module__.startswith("onnxruntime"):
            raise
        raise GradwireError(
            f"onnxruntime cannot run the export ({error}), so nothing was written. Try another format, and report "
            "this with the graph."
        ) from None
