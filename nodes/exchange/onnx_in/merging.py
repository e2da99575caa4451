"""Making one node of several: biases, factors and activations join their layers, and short formulas each other."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import get_args

import numpy as np

from ...library.activations import ActivationName
from .draft import DraftNode, DraftPort, in_order

LAYERS = ("dense", "conv2d", "conv1d", "conv2d_transpose")
_LONGEST_FORMULA = 40

IsSole = Callable[[DraftPort], bool]
"""Whether nothing else reads the part that a wire comes from."""


def _is_open(link: DraftPort, is_sole: IsSole) -> bool:
    return link.part.type in LAYERS and "activation" not in link.part.settings and is_sole(link)


def _activation(part: DraftNode, is_sole: IsSole) -> DraftPort | None:
    if part.type not in get_args(ActivationName) or part.settings.get("slope", 0.01) != 0.01:
        return None
    layer = part.inputs[0]
    if not _is_open(layer, is_sole):
        return None
    layer.part.settings["activation"] = part.type
    return layer


def _operation(part: DraftNode) -> str | None:
    if part.type == "add":
        return "add"
    return part.settings["operation"] if part.type == "arithmetic" else None


def _bias_or_factor(part: DraftNode, is_sole: IsSole) -> DraftPort | None:
    if (operation := _operation(part)) not in ("add", "multiply"):
        return None
    for layer, other in (part.inputs, part.inputs[::-1]):
        is_norm = layer.part.type in ("batch_norm", "layer_norm", "group_norm") and is_sole(layer)
        if other.part.type == "parameter" and other.shape == layer.shape[-1:] and (is_norm or _is_open(layer, is_sole)):
            weights, values = layer.part.weights, other.part.weights["weight"]
            if operation == "add":
                weights["bias"] = weights.get("bias", 0) + values
                layer.part.settings.pop("bias", None)
            else:
                weights |= {name: weights[name] * values for name in weights.keys() & {"weight", "gain", "bias"}}
            return layer
    return None


def _padding(part: DraftNode) -> None:
    """Zeros around an image join the convolution that follows."""
    while part.type == "conv2d" and part.settings["padding"] != "same":
        pad = part.inputs[0].part
        if pad.type != "pad" or pad.settings["value"] or pad.settings["axis"] > 1:
            return
        sides = np.resize(part.settings.get("pad", 0), (2, 2))
        sides[pad.settings["axis"]] += pad.settings["before"], pad.settings["after"]
        part.settings |= {"padding": "explicit", "pad": sides.reshape(-1).tolist()}
        part.inputs = list(pad.inputs)


def _gating(part: DraftNode) -> None:
    """x · σ(x) is SiLU."""
    if _operation(part) != "multiply":
        return
    for x, gate in (part.inputs, part.inputs[::-1]):
        if gate.part.type == "sigmoid" and gate.part.inputs == [x]:
            part.type, part.settings, part.inputs = "silu", {}, [x]
        elif gate.part.label == "Hard sigmoid" and gate.part.inputs == [x]:
            part.type, part.inputs, part.label = "formula", [x], "Hard swish"
            part.settings = {"formula": f"x * {gate.part.settings['formula']}"}


def _formulas(part: DraftNode, is_sole: IsSole) -> DraftPort | None:
    if part.type != "formula" or len(part.inputs) != 1 or part.label:
        return None
    inner = part.inputs[0]
    if inner.part.type != "formula" or inner.part.label or not is_sole(inner):
        return None
    text, count = re.subn(r"\bx\b", f"({inner.part.settings['formula']})", part.settings["formula"])
    if count != 1:
        return None
    text = ast.unparse(ast.parse(text))
    if len(text) > _LONGEST_FORMULA:
        return None
    inner.part.settings["formula"] = text
    return inner


def _last_step(part: DraftNode, is_sole: IsSole) -> DraftPort | None:
    """A recurrent layer of which only the step that it reads last is used returns that step itself."""
    if part.type != "flatten" or part.inputs[0].part.type != "slice" or not is_sole(part.inputs[0]):
        return None
    cut = part.inputs[0].part
    layer = cut.inputs[0]
    if layer.part.type not in ("rnn", "gru", "lstm") or len(layer.shape) != 2 or not is_sole(layer):
        return None
    ends = {"forward": (layer.shape[0] - 1, 0), "backward": (0, 1)}.get(layer.part.settings["direction"])
    if cut.settings["axis"] != 0 or (cut.settings["start"], cut.settings["stop"]) != ends:
        return None
    layer.part.settings["returns"] = "last"
    return layer


def merged(ends: list[DraftNode]) -> list[DraftNode]:
    """Merge nodes where possible. Returns all that feed these ends, in topological order."""
    for part in in_order(ends):
        _gating(part)
        _padding(part)
    parts = in_order(ends)
    readers = Counter(link.part for part in parts for link in part.inputs)
    heirs: dict[DraftNode, DraftNode] = {}
    for part in parts:
        part.inputs = [replace(link, part=heirs.get(link.part, link.part)) for link in part.inputs]
        for rule in (_bias_or_factor, _activation, _formulas, _last_step):
            if heir := rule(part, lambda link: readers[link.part] == 1):
                heirs[part], readers[heir.part] = heir.part, readers[part]
                break
    return in_order(ends)
