"""One run of the command line's on a cluster's worker."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.document import Graph, graph_to_data
from ...nodes.numerals import number_text
from ..worker.channel import CLOSED
from ..worker.trial_process import Job, News
from .connection import connected
from .remote_worker import RemoteHand


def _last_news(hand: RemoteHand, tell: Callable[[str], None]) -> News:
    metric = "score"
    while True:
        for news in hand.receive():
            if news is CLOSED:
                raise GradwireError(f"The run's workers were lost. {hand.ending}")
            assert isinstance(news, News)
            if "state" in news.changes:
                return news
            metric = news.changes.get("headline", metric)
            if news.point:
                tell(f"Training on the cluster, {news.point[0]:.0%}: validation {metric} {number_text(news.point[1])}")
        time.sleep(0.05)


def train_at(
    scheduler: str, graph: Graph, runs: Path, device: str, threads: int | None, tell: Callable[[str], None]
) -> dict[str, Any]:
    """What `train` gives. After Ctrl+C, the run comes home as far as it got."""
    with connected(scheduler) as cluster:
        (hand,) = RemoteHand.all_of(cluster, device, 1, threads)
        hand.send(Job(0, graph_to_data(graph), runs, "", device, hand.seat.threads, ""))
        try:
            news = _last_news(hand, tell)
        except KeyboardInterrupt:
            hand.close()
            with suppress(GradwireError, KeyError):
                raise KeyboardInterrupt(f"Stopped. The run is in {_last_news(hand, tell).changes['run']}.") from None
            raise
    if news.changes["state"] != "finished" or news.result is None:
        raise GradwireError(news.changes["why"])
    return news.result
