"""The weights that a fresh run starts from."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.training.starts import starting_values
from ....nodes.lowering import Analysis, analyze_fitted
from ..models import load_model
from .matching import Match, match

Weights = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Start:
    given: Weights = field(default_factory=dict)
    """Those that are not drawn at random."""
    match: Match | None = None
    """With the model of the setting `start_from`."""
    notices: list[str] = field(default_factory=list)

    def completed(self, analysis: Analysis) -> Weights:
        """With the others as the seed settles them."""
        seed, precision = analysis.training.seed, analysis.training.precision
        return {
            name: np.asarray(self.given[name] if name in self.given else starting_values(state, seed), precision)
            for name, state in analysis.states.items()
        }


def _from_model(analysis: Analysis, path: Path) -> Start:
    try:
        model = load_model(path)
    except GradwireError as error:
        raise GradwireError(f"Training: The weights of start_from cannot be had. {error}") from None
    found = match(analysis, analyze_fitted(model.graph, model._schema, training=False))
    if not found.pairs:
        raise GradwireError(
            f"Training: No layer of {path.name} fits this graph. Choose another model for start_from, or empty it."
        )
    given = {name: model.weights[theirs] for name, theirs in found.names.items()}
    return Start(given, found, found.sentences(path.name))


def start_of(analysis: Analysis) -> Start:
    """For a sound analysis."""
    return _from_model(analysis, Path(path)) if (path := analysis.training.start_from) else Start()
