"""Findings about the last node before a loss."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ....nodes.library.activations import Activation, Softmax
from ....nodes.library.losses import BinaryCrossEntropy, ClassLoss
from ....nodes.lowering import Analysis
from ....nodes.numerals import number_text
from .causes import editable_path
from .findings import Finding, FindingFix
from .layer_stats import RANGES, LayerStats, activation_of, predictor_of

_OUT_OF_REACH = 0.1


def _range_of(activation: str) -> str:
    low, high = RANGES[activation]
    return (
        f"from going below {number_text(low)}"
        if high == math.inf
        else f"between {number_text(low)} and {number_text(high)}"
    )


def _limited(analysis: Analysis, path: str, message: str) -> Finding:
    alone = isinstance(analysis.nodes[path].settings, Activation)
    fix = FindingFix("Remove the activation", {path: {"bypass": True} if alone else {"activation": "none"}})
    return Finding(
        "output_activation",
        path,
        "limited",
        message,
        "Remove or bypass this node." if alone else "Set the last layer's activation to none.",
        fix if editable_path(analysis, path) == path else None,
    )


def output_findings(analysis: Analysis) -> Iterator[Finding]:
    """Find a softmax or a bounded activation before a loss that takes raw scores."""
    for loss in analysis.losses:
        node = analysis.nodes[loss]
        if not isinstance(node.settings, ClassLoss | BinaryCrossEntropy):
            continue
        source = predictor_of(analysis, loss)
        if (activation := activation_of(analysis.nodes[source])) in RANGES:
            message = (
                f"{loss} expects logits (raw scores of any size), but {activation} keeps them {_range_of(activation)}."
            )
            yield _limited(analysis, source, message)
        elif isinstance(node.settings, ClassLoss) and isinstance(analysis.nodes[source].settings, Softmax):
            classes = node.fragment.signals["target"].type.classes
            least = math.log(math.e + classes - 1) - 1
            yield Finding(
                "double_softmax",
                source,
                "twice",
                f"{loss} applies softmax again, so with {classes} classes cross-entropy cannot fall below {least:.2f}.",
                "Remove or bypass this node.",
                FindingFix("Bypass the Softmax", {source: {"bypass": True}})
                if editable_path(analysis, source) == source
                else None,
            )


def target_range_findings(analysis: Analysis, stats: LayerStats) -> Iterator[Finding]:
    """Find a last activation that cannot reach many of the numeric targets."""
    for loss, share in stats.out_of_reach.items():
        if share >= _OUT_OF_REACH:
            source = predictor_of(analysis, loss)
            activation = activation_of(analysis.nodes[source])
            yield _limited(
                analysis,
                source,
                f"{activation} keeps its output {_range_of(activation)}, and so cannot reach {share:.0%} of the "
                f"targets that {loss} gets, after the data node has scaled them.",
            )
