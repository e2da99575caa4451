"""Reading the weights that nodes name in their setting `pretrained`, from files in PyTorch's layout."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.graph import shape_text
from ....nodes.data import HUB_PREFIX
from ....nodes.lowering import Analysis, LoweredNode
from ....nodes.lowering.results import pretrained_source
from ....nodes.runtime.progress import Cancelled
from ....nodes.storage.files import reading
from . import hub

Weights = dict[str, NDArray[Any]]

_THEIR_NAMES = {"gain": "weight", "mean": "running_mean", "variance": "running_var"}


def _of_layer(file: Any, keys: set[str], node: LoweredNode, layer: str) -> Weights:
    """Raises ValueError with a phrase that says what does not fit."""
    found = {}
    for name, state in node.owned.items():
        local = name.rpartition("/")[2]
        if (key := f"{layer}.{_THEIR_NAMES.get(local, local)}".removeprefix(".")) not in keys:
            raise ValueError(f"it has no {key}")
        wanted = (state.shape[3], state.shape[2], *state.shape[:2]) if len(state.shape) == 4 else state.shape
        stored = file.get_slice(key)
        if (shape := tuple(stored.get_shape())) != wanted:
            raise ValueError(f"its {key} is {shape_text(shape)}, and {shape_text(wanted)} is needed")
        if stored.get_dtype() not in ("F16", "F32", "F64"):
            raise ValueError(f"its {key} is of the type {stored.get_dtype()}, and not F16, F32 or F64")
        values = file.get_tensor(key)
        if not np.isfinite(values).all():
            raise ValueError(f"its {key} is not finite")
        found[name] = np.ascontiguousarray(values.transpose(2, 3, 1, 0)) if values.ndim == 4 else values
    return found


def _read(source: str, layers: list[tuple[LoweredNode, str]]) -> Weights:
    path = hub.fetch(source.removeprefix(HUB_PREFIX)) if source.startswith(HUB_PREFIX) else Path(source)
    found: Weights = {}
    try:
        with reading(path), path.open("rb"), safetensors.safe_open(path, framework="np") as file:
            if "gradwire" in (file.metadata() or {}):
                raise GradwireError(f"{path} is a Gradwire model. Give it as the training setting start_from.")
            keys = set(file.keys())
            for node, layer in layers:
                found |= _of_layer(file, keys, node, layer)
    except safetensors.SafetensorError:
        remedy = "Delete it, and try again." if source != str(path) else "Choose a complete .safetensors file."
        raise GradwireError(f"{path} is cut short, or is not a safetensors file. {remedy}") from None
    except ValueError as error:
        raise GradwireError(
            f"{source} does not fit {node.path}: {error}. Choose weights for this exact architecture, named as in "
            "timm or torchvision, or clear the setting pretrained."
        ) from None
    return found


def pretrained_weights(analysis: Analysis, paths: Iterable[str]) -> dict[str, Weights]:
    """Read the pretrained weights of the nodes at these paths, by source. No other source is fetched."""
    wanted = defaultdict[str, list[tuple[LoweredNode, str]]](list)
    for node in map(analysis.nodes.__getitem__, paths):
        if named := pretrained_source(node):
            wanted[named[0]].append((node, named[1]))
    found = {}
    for source, layers in wanted.items():
        try:
            found[source] = _read(source, layers)
        except Cancelled:
            raise
        except GradwireError as error:
            raise GradwireError(f"{layers[0][0].path.partition('/')[0]}: {error}") from None
    return found
