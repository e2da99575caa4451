"""Another place for the weights of a run whose own folder cannot be written."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.storage import paths
from ..models.model_file import MODEL_SUFFIX, TrainedModel


def _saved_in(parent: Path | None, prefix: str, models: Mapping[str, TrainedModel]) -> Path:
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        for name, model in models.items():
            model.save(folder / f"{name}{MODEL_SUFFIX}")
    except GradwireError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def rescue(run: Path, models: Mapping[str, TrainedModel]) -> Path | None:
    """A new folder with these models, in the user's data folder or else among the temporary files, if either can."""
    for parent in (paths.rescued(), None):
        with suppress(OSError, GradwireError):
            return _saved_in(parent, f"gradwire-{run.parent.stem[:40]}-{run.name}-", models)
    return None
