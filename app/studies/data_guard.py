"""Making sure that all trials of a study train on the data that it started with."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.data import prepare
from ...nodes.document import Graph, data_with_paths
from ...nodes.lowering import source_of
from ...nodes.runtime.files.stamps import Stamps, are_unchanged, record_stamp, recording_stamps
from ...nodes.runtime.progress import Cancelled


def _changed(stamps: Stamps) -> list[Path]:
    return [path for path, stamp in stamps.items() if not are_unchanged({path: stamp})]


def _changed_error(paths: Iterable[Path]) -> GradwireError:
    first = min(paths, key=Path.is_dir)
    return GradwireError(
        f"{first.name} has changed since the study started, so it stopped: trials on different data cannot be "
        "compared. Restore the data to resume from the finished trials, or start again on the new data."
    )


class DataGuard:
    """Watches the files that a study's workers read for themselves."""

    def __init__(self, graph: Graph) -> None:
        self._source = source_of(graph)
        data = prepare(self._source)
        self.fingerprint = data.fingerprint
        self._stamps: Stamps = dict(data.preview.stamps)
        self._others: Stamps = {}
        """Of files that trials read besides the graph's data, such as weights to start from."""
        self.rewrites = 0
        """How often the files were written again with the same data. A trial may have read them half-written."""

    def watch(self, graph: Graph) -> None:
        """From now on, also watch the files that a trial's graph names."""

        def note_file(name: str) -> str:
            if (path := Path(name).absolute()) not in self._stamps and path.is_file():
                record_stamp(path)
            return name

        with recording_stamps(self._others):
            data_with_paths(graph, note_file)

    def check(self) -> None:
        """Raise an error if the data is no longer the same."""
        if changed := _changed(self._others):
            raise _changed_error(changed)
        if not (changed := _changed(self._stamps)):
            return
        try:
            data = prepare(self._source)
        except Cancelled:
            raise
        except GradwireError:
            raise _changed_error(changed) from None
        if data.fingerprint != self.fingerprint:
            raise _changed_error(changed)
        self._stamps = dict(data.preview.stamps)
        self.rewrites += 1
