"""Opening a model, whether it is a file of its own or lies in a bundle."""

from __future__ import annotations

from pathlib import Path

from ...nodes.storage.file_names import PathLike
from .bundles.unpacking import unbundled
from .model_file import TrainedModel, read_model_file


def read_model(path: PathLike) -> TrainedModel:
    """Read a model file, or the model in a bundle."""
    return read_model_file(unbundled(Path(path), trained=True))
