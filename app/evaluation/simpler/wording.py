"""A comparison with simpler models in words, for the window and the command line."""

from __future__ import annotations

from typing import cast

from ....engine.metrics.table import Metrics, metric_named
from ....nodes.numerals import number_text
from ...formatting import capitalized, metric_title
from .results import SimplerModels, SimplerModelScores

TITLES = {"network": "network", "linear": "linear model", "trees": "boosted trees", "baseline": "baseline"}


def scores_by_model(result: SimplerModels) -> dict[str, Metrics]:
    """Return the scores of the network, of each simpler model and of the baseline, under the keys of `TITLES`."""
    simpler = {kind: model["scores"] for kind, model in result["models"].items()}
    return cast(dict[str, Metrics], {"network": result["network"], **simpler, "baseline": result["baseline"]})


def metric_names(result: SimplerModels) -> list[str]:
    """List the metrics that the network has a score for, the headline first and the loss last."""
    names = [name for name, score in result["network"].items() if score is not None or name == result["metric"]]
    return sorted(names, key=lambda name: (name != result["metric"], name == "loss"))


def _signed(metric: str, value: float) -> str:
    size = f"{100 * abs(value):.1f}" if metric_named(metric).in_percent else number_text(abs(value), 2)
    return f"−{size}" if value < 0 else f"+{size}"


def lead_text(metric: str, model: SimplerModelScores) -> str:
    """Say how far the network is ahead of a model, as in "+2.1 points (−0.4 to +4.6)". Behind is negative."""
    if model["difference"] is None:
        return "–"
    about = metric_named(metric)
    text = _signed(metric, about.sign * model["difference"]) + (" points" if about.in_percent else "")
    if not model["interval"]:
        return f"{text} (no interval)"
    low, high = sorted(about.sign * end for end in model["interval"])
    return f"{text} ({_signed(metric, low)} to {_signed(metric, high)})"


def _named(result: SimplerModels, verdict: str, joint: str) -> str:
    return joint.join(f"the {TITLES[kind]}" for kind, model in result["models"].items() if model["verdict"] == verdict)


def verdict_sentences(result: SimplerModels) -> tuple[str, str]:
    """Answer whether the network is worth it: in a few words, and then with the reason."""
    metric, verdict = metric_title(result["metric"]), result["verdict"]
    if verdict is None:
        return "There is no verdict.", f"{capitalized(metric)} is undefined on these rows. Score more varied ones."
    if verdict == "better":
        beaten = _named(result, "better", " and ")
        return "The network is worth it.", f"On {metric}, it beats {beaten} by more than chance explains."
    if verdict == "worse":
        winners = _named(result, "worse", " and ")
        return (
            "A simpler model does better.",
            f"On {metric}, the network trails {winners} by more than chance explains.",
        )
    equals = _named(result, "indistinguishable", " or ")
    return "A simpler model may do.", f"On {metric}, the network is not distinguishable from {equals}."
