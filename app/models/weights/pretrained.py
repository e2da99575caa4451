"""Reading the weights that nodes name in their setting `pretrained`: in PyTorch's layout, or word vectors."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.graph import shape_text
from ....nodes.data import HUB_PREFIX
from ....nodes.data.pretrained.hub import WEIGHTS_FILE
from ....nodes.data.pretrained.model_files import is_whole_model, model_file
from ....nodes.library.dense import Dense
from ....nodes.library.sequences import Embedding
from ....nodes.lowering import Analysis, LoweredNode
from ....nodes.lowering.results import pretrained_source
from ....nodes.numerals import counted
from ....nodes.runtime.progress import Cancelled
from ....nodes.storage.files import reading
from .embeddings import require_own_tokenizer, table_of_word_vectors

Weights = dict[str, NDArray[Any]]

_THEIR_NAMES = {
    "gain": ("weight", "gamma"),
    "bias": ("bias", "beta"),
    "mean": ("running_mean",),
    "variance": ("running_var",),
}
_AS_IN_BERT = {
    "transformer.layer.": "encoder.layer.",
    ".q_lin.": ".self.query.",
    ".k_lin.": ".self.key.",
    ".v_lin.": ".self.value.",
    ".out_lin.": ".output.dense.",
    ".sa_layer_norm.": ".attention.output.LayerNorm.",
    ".ffn.lin1.": ".intermediate.dense.",
    ".ffn.lin2.": ".output.dense.",
    ".output_layer_norm.": ".output.LayerNorm.",
}
"""For the parts of DistilBERT's names, those of BERT, which the nodes use."""
_BASE_MODEL = re.compile(r"^(bert|distilbert|roberta)\.")
"""What comes before all names in the file of a model with a head."""
_ROWS = re.compile(r"(.*)\[([0-9]{1,9}):([0-9]{1,9})\]")
_FLOATS = ("BF16", "F16", "F32", "F64")


@dataclass
class PretrainedWeights:
    """Weights from pretrained files, with a sentence on each source."""

    weights: Weights = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def _keys_by_name(keys: list[str]) -> dict[str, str]:
    """Find a file's arrays by their own names, and by those that they would have in a plain BERT."""
    found = {}
    for key in keys:
        name = _BASE_MODEL.sub("", key)
        for theirs, ours in _AS_IN_BERT.items():
            name = name.replace(theirs, ours)
        found[name] = key
    return found | {key: key for key in keys}


def _of_layer(file: Any, keys: dict[str, str], node: LoweredNode, layer: str) -> Weights:
    """Raises ValueError with a phrase that says what does not fit."""
    found, rows = {}, slice(None)
    if part := _ROWS.fullmatch(layer):
        layer, rows = part[1], slice(int(part[2]), int(part[3]))
    for name, state in node.owned.items():
        local = name.rpartition("/")[2]
        names = [f"{layer}.{theirs}".removeprefix(".") for theirs in _THEIR_NAMES.get(local, (local,))]
        if (key := next((keys[one] for one in names if one in keys), None)) is None:
            raise ValueError(f"it has no {names[0]}")
        # The place of each of our axes among PyTorch's.
        order = (2, 3, 1, 0) if len(state.shape) == 4 else tuple(range(len(state.shape)))
        if isinstance(node.settings, Dense):
            order = order[::-1]
        wanted = tuple(state.shape[order.index(axis)] for axis in range(len(order)))
        if (dtype := file.get_slice(key).get_dtype()) not in _FLOATS:
            raise ValueError(f"its {key} is of the type {dtype}, and not one of {', '.join(_FLOATS)}")
        values = np.atleast_1d(file.get_tensor(key))[rows]
        if values.shape != wanted:
            raise ValueError(f"its {key} is {shape_text(values.shape)}, and {shape_text(wanted)} is needed")
        found[name] = np.ascontiguousarray(values.transpose(order), np.float64 if dtype == "F64" else np.float32)
        if not np.isfinite(found[name]).all():
            raise ValueError(f"its {key} is not finite")
    return found


def _read(source: str, layers: list[tuple[LoweredNode, str]]) -> Weights:
    import ml_dtypes  # noqa: F401  It teaches NumPy the type bfloat16.

    path = model_file(source, WEIGHTS_FILE) if is_whole_model(source) else Path(source)
    found: Weights = {}
    try:
        with reading(path), path.open("rb"), safetensors.safe_open(path, framework="np") as file:
            if "gradwire" in (file.metadata() or {}):
                raise GradwireError(f"{path} is a Gradwire model. Give it as the training setting start_from.")
            keys = _keys_by_name(file.keys())
            for node, layer in layers:
                found |= _of_layer(file, keys, node, layer)
    except safetensors.SafetensorError:
        remedy = (
            "Delete it, and try again." if source.startswith(HUB_PREFIX) else "Choose a complete .safetensors file."
        )
        raise GradwireError(f"{path} is truncated, or is not a safetensors file. {remedy}") from None
    except ValueError as error:
        raise GradwireError(
            f"{source} does not fit {node.path}: {error}. Choose weights for this exact architecture, named as in "
            "timm, torchvision or transformers, or clear the setting pretrained."
        ) from None
    return found


def _add_source(
    found: PretrainedWeights, analysis: Analysis, source: str, layers: list[tuple[LoweredNode, str]]
) -> None:
    stored = []
    for node, layer in layers:
        if isinstance(node.settings, Embedding) and node.settings.starts_from_word_vectors:
            table, notice = table_of_word_vectors(analysis, node, Path(source))
            found.weights |= dict.fromkeys(node.owned, table)
            found.notices.append(notice)
        else:
            stored.append((node, layer))
    if not stored:
        return
    weights = _read(source, stored)
    for node, _ in stored:
        if isinstance(node.settings, Embedding) and is_whole_model(source):
            require_own_tokenizer(analysis, node, source)
    found.weights |= weights
    verb = "start" if len(stored) > 1 else "starts"
    found.notices.append(f"{counted(len(stored), 'layer')} {verb} from {source.removeprefix(HUB_PREFIX)}.")


def pretrained_weights(analysis: Analysis, paths: Iterable[str]) -> PretrainedWeights:
    """Read the pretrained weights of the nodes at these paths. No other source is fetched."""
    wanted = defaultdict[str, list[tuple[LoweredNode, str]]](list)
    for node in map(analysis.nodes.__getitem__, paths):
        if named := pretrained_source(node):
            wanted[named[0]].append((node, named[1]))
    found = PretrainedWeights()
    for source, layers in wanted.items():
        try:
            _add_source(found, analysis, source, layers)
        except Cancelled:
            raise
        except GradwireError as error:
            raise GradwireError(f"{layers[0][0].path.partition('/')[0]}: {error}") from None
    return found
