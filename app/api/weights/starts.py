"""The weights that a fresh run starts from."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ....engine.errors import GradwireError
from ....engine.training.starts import starting_values
from ....nodes.data import HUB_PREFIX
from ....nodes.lowering import Analysis, analyze_fitted
from ..models import load_model
from .matching import Match, match
from .pretrained import Weights, pretrained_weights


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
    """For a sound analysis. The model of `start_from` comes before a layer's own pretrained weights."""
    start = _from_model(analysis, Path(path)) if (path := analysis.training.start_from) else Start()
    covered = start.match.pairs if start.match else {}
    for source, weights in pretrained_weights(analysis, (one for one in analysis.nodes if one not in covered)).items():
        layers = len({name.rpartition("/")[0] for name in weights})
        said = f"{layers:,} layer{'s start' if layers > 1 else ' starts'} from {source.removeprefix(HUB_PREFIX)}."
        start = Start(start.given | weights, start.match, [*start.notices, said])
    return start
