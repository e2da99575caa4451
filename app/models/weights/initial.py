"""The weights that a fresh run starts from."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ....engine.errors import GradwireError
from ....engine.training import Snapshot
from ....engine.training.initializers import starting_values
from ....nodes.data import HUB_PREFIX
from ....nodes.data.preprocessing.extending import has_new_classes
from ....nodes.library.text_encoder import TextEncoder
from ....nodes.lowering import Analysis, Problem
from ....nodes.lowering.results import pretrained_source
from ....nodes.runtime.schema import Schema
from ..loading import read_model
from .matching import LayerMatch, match_layers
from .pretrained import Weights, pretrained_weights
from .priors import unusable_start
from .remapping import RemappedState, remap_weights


@dataclass(frozen=True)
class InitialWeights:
    """The weights that a fresh run takes from another model or from pretrained files."""

    given: Weights = field(default_factory=dict)
    """The weights that are not drawn at random."""
    match: LayerMatch | None = None
    """How the layers pair with those of the model of the setting `start_from`."""
    notices: list[str] = field(default_factory=list)
    has_new_classes: bool = False
    """Whether the data has classes that the weights have yet to learn."""

    def completed(self, analysis: Analysis) -> Weights:
        """Return all of a network's weights: the given ones, and the others as the seed settles them."""
        seed, precision = analysis.training.seed, analysis.training.precision
        return {
            name: np.asarray(self.given[name] if name in self.given else starting_values(state, seed), precision)
            for name, state in analysis.states.items()
        }


def _schema_in(analysis: Analysis) -> Schema:
    wires = analysis.nodes[analysis.data_node or ""].outputs.values()
    return Schema(fields=tuple(wire.field for wire in wires if wire.field))


def _with_their_encoders(remapped: RemappedState) -> dict[str, str]:
    """The layers that mean nothing for the new data. An encoder's are of no use without its own embeddings."""
    useless, analysis = dict(remapped.fresh), remapped.analysis
    for path, node in analysis.nodes.items():
        if isinstance(node.settings, TextEncoder) and (why := useless.get(f"{path}/words")):
            useless |= {inner.path: why for inner in analysis.within(path)}
    return useless


def from_model(analysis: Analysis, path: Path) -> InitialWeights:
    """Take a model's weights. They are first remapped to this graph's data, and then go to the layers that they fit."""
    model = read_model(path)
    remapped = remap_weights(model.graph, model.schema, _schema_in(analysis), Snapshot(model.weights))
    found = match_layers(analysis, remapped.analysis, _with_their_encoders(remapped))
    if not found.pairs:
        raise GradwireError(f"No layer of {path.name} fits this graph. Choose a model with layers of the same sizes.")
    given = {name: remapped.state.weights[theirs] for name, theirs in found.names.items()}
    return InitialWeights(given, found, found.sentences(path.name), has_new_classes(model.schema, _schema_in(analysis)))


def initial_weights(analysis: Analysis) -> InitialWeights:
    """Gather a sound graph's given weights. The model of `start_from` comes before a layer's own pretrained weights."""
    try:
        start = (
            from_model(analysis, Path(analysis.training.start_from))
            if analysis.training.start_from
            else InitialWeights()
        )
    except GradwireError as error:
        raise unusable_start(error) from None
    covered = start.match.pairs if start.match else {}
    found = pretrained_weights(analysis, (one for one in analysis.nodes if one not in covered))
    return replace(start, given=start.given | found.weights, notices=[*start.notices, *found.notices])


def missing_files(analysis: Analysis) -> list[Problem]:
    """Warn of the files of weights that a fresh run would look for in vain. Nothing is read or downloaded."""
    sources = {path: source[0] for path, node in analysis.nodes.items() if (source := pretrained_source(node))}
    files: dict[tuple[str | None, str], str] = {(None, analysis.training.start_from): "start_from"}
    files |= {(path.partition("/")[0], source): "pretrained" for path, source in sources.items()}
    return [
        Problem(node, "warning", f"{file} does not exist, so no new run can start. Correct the setting {setting}.")
        for (node, file), setting in files.items()
        if file and not file.startswith(HUB_PREFIX) and not os.path.exists(file)  # noqa: PTH110 (it never raises)
    ]
