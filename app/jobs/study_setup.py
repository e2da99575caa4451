"""What the jobs that run a study do first."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.data.memory.given import Data
from ...nodes.storage import paths
from ..authoring.graphs import with_settings
from ..data_paths.data_copies import hiding_held_paths, move_data_beside
from ..studies.comparability import check_scoring
from ..studies.study import Study
from ..studies.trials import training_errors
from .given_data import with_data_held
from .model import Subject, open_subject


@hiding_held_paths()
def open_study(
    subject: Subject, data: Data | None, settings: Mapping[str, Any] | None, runs: Path | None, **options: Any
) -> Study:
    """Make a study of a graph with other data or settings, if any. Raises if it could not train or be scored.

    Its runs go to `runs`, or else beside the graph's file. The `options` are fields of `Study`.
    """
    graph, _, path = open_subject(subject)
    changes = dict(settings or {}) | ({} if data is None else {"data.path": data})
    study = Study(with_settings(graph, with_data_held(changes, graph)), runs or paths.runs_folder(path), **options)
    if study.seeds < 1 or (study.folds is not None and study.folds < 2):
        raise GradwireError("A study needs at least 1 seed, and cross-validation needs at least 2 folds.")
    if errors := training_errors(study.graph, {}):
        raise GradwireError(errors)
    check_scoring(study.graph, study.folds, study.metric)
    if path:
        move_data_beside(study.graph, path)
    return study
