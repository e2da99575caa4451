"""Numbers and metrics as the window, figures and reports show them."""

from __future__ import annotations


def count_text(count: float) -> str:
    """320, 18.5 k, 8.6 M"""
    for suffix in ("", " k", " M", " G"):
        if count < 999.5:
            return f"{count:.3g}{suffix}"
        count /= 1000
    return f"{count:,.0f} T"


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


METRIC_TITLES = {
    "loss": "loss",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "f1": "macro F1",
    "iou": "IoU",
    "q_risk": "q-risk",
    "coverage": "coverage",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}


def metric_text(name: str, value: float | None) -> str:
    if value is None:
        return "–"
    return (
        f"{100 * value:.1f} %"
        if name.endswith(("accuracy", "coverage"))
        else f"{value:,.0f}"
        if 1e4 <= abs(value) < 1e7
        else f"{value:.4g}"
    )


def curve_title(name: str) -> str:
    """Of `accuracy`, or of `ID accuracy`."""
    head, _, metric = name.rpartition(" ")
    return f"{head} {METRIC_TITLES.get(metric, metric)}" if head else capitalized(METRIC_TITLES.get(metric, metric))


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
