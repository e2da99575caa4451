"""Numbers and users' text as the window shows them."""

from __future__ import annotations

import html

from ...engine.training import Metrics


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


def tooltip(text: str) -> str:
    """Qt reads tooltips as HTML, and users' text must stay text."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def headline(metrics: Metrics) -> tuple[str, float, str]:
    """The one figure that says the most: its name, its value, and that as text."""
    if "accuracy" in metrics:
        return "accuracy", metrics["accuracy"], f"{100 * metrics['accuracy']:.1f} %"
    name = "rmse" if "rmse" in metrics else "loss"
    return name.replace("rmse", "RMSE"), metrics[name], f"{metrics[name]:.4g}"
