"""Fetching a public data set."""

from __future__ import annotations

from typing import Any

from ...nodes.data import downloads


def download(name: str) -> dict[str, Any]:
    """Fetch `mnist`, `fashion-mnist` or `trec`, unless it is there. The data path `download:NAME` then reads it."""
    return {"path": downloads.DOWNLOAD_PREFIX + name, "folder": str(downloads.fetch(name))}
