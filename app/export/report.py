"""The format `report`."""

from __future__ import annotations

from pathlib import Path

from ..report.page import page_of
from ..report.report_data import story_of
from .request import Order, Verdict


def write(order: Order, path: Path) -> Verdict:
    story = story_of(
        order.name,
        order.graph,
        order.trained,
        order.source,
        order.run,
        untrained=order.untrained,
        with_data=bool(order.with_data),
    )
    path.write_text(page_of(story), encoding="utf-8")
    return Verdict(notices=story.cautions)
