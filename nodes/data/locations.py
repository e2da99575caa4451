"""From a data path, which may be the name of a sample, a download or data in memory, to its file or folder."""

from __future__ import annotations

from pathlib import Path

from ... import resources
from ...engine.errors import GradwireError
from ..runtime.wording import listed
from .archives import unpacked
from .downloads import DOWNLOAD_PREFIX, downloaded
from .held_copies import MEMORY_PREFIX, require_held

SAMPLE_PREFIX = "sample:"
HUB_PREFIX = "hub:"
NAMED_PREFIXES = (SAMPLE_PREFIX, DOWNLOAD_PREFIX, HUB_PREFIX, MEMORY_PREFIX)
"""A data path that starts with one of these is a name, and means the same on every machine."""


def locate(path: str) -> Path:
    """Resolve a data path. `sample:NAME` ships with Gradwire, and `download:NAME` is a set that it has fetched.

    A zip archive stands for what it holds.
    """
    if "\0" in path:
        raise GradwireError("The data path contains a character that is not allowed in paths. Choose the data again.")
    if path.startswith(DOWNLOAD_PREFIX):
        return downloaded(path.removeprefix(DOWNLOAD_PREFIX))
    if path.startswith(MEMORY_PREFIX):
        return require_held(path)
    if not path.startswith(SAMPLE_PREFIX):
        return unpacked(Path(path))
    samples = {sample.stem: sample for sample in resources.SAMPLES.iterdir() if sample.suffix in ("", ".csv")}
    if (name := path.removeprefix(SAMPLE_PREFIX)) not in samples:
        raise GradwireError(f'There is no sample data "{name}". Choose one of {listed(sorted(samples))}.')
    return samples[name]
