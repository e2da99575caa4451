"""Running ONNX files in onnxruntime, to check an export or an import."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any


def open_session(model: Path | bytes) -> Any:
    """Load an ONNX file or its bytes in onnxruntime. Raises ImportError if that is not installed."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    content = model.read_bytes() if isinstance(model, Path) else model  # It would take a file's name for UTF-8.
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
