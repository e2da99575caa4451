"""Fetching a public data set."""

from typing import TypedDict

from ...nodes.data import downloads
from .runner import job


class DownloadResult(TypedDict):
    """What `download` returns."""

    path: str
    folder: str


@job("Downloading")
def download(name: str) -> DownloadResult:
    """Download a public data set, unless it has been downloaded already.

    Args:
        name: "mnist", "fashion-mnist" or "trec".

    Returns:
        `path`, which is `download:NAME` and can be given wherever data is wanted, and the `folder` of its files.

    Raises:
        GradwireError: If the name is unknown, or the download fails.

    Example:
        >>> graph = api.new(data=api.download("mnist")["path"])  # doctest: +SKIP
    """
    return {"path": downloads.DOWNLOAD_PREFIX + name, "folder": str(downloads.fetch(name))}
