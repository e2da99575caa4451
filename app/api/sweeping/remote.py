"""What runs on a cluster's worker. It reads no file of the user's, and keeps none."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ....nodes.data import PreparedData
from .server import Job, News, carry_out

_stopped: set[str] = set()


def stop(token: str) -> None:
    _stopped.add(token)


def train(job: Job, data: PreparedData, token: str) -> tuple[News, dict[str, bytes]]:
    """The last news, and the files of the run. Earlier news goes out as events under the token."""
    from distributed import get_worker

    def tell(news: News) -> None:
        get_worker().log_event(token, {"changes": news.changes | {"run": None}, "point": news.point})

    tell(News({"curve": []}))  # This may be a second try, after a worker was lost.
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        news = carry_out(replace(job, runs=Path(scratch)), tell, lambda: token in _stopped, data)
        folder = Path(scratch, "0001")
        return news, {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("[!.]*.*")}
