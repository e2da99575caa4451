"""Finding a run by what the user calls it, and the graphs that belong to it."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.document import Graph
from ...nodes.storage import paths
from ...nodes.storage.file_names import GRAPH_SUFFIX, PathLike, folder_number
from ..authoring.graphs import load_graph
from .run_folder import RunFolder


def find_run(run: PathLike, graph: Path | None = None, *, unreadable_too: bool = False) -> RunFolder:
    """Find a run by its folder or, among the runs of the `graph` file, by number, by name or as `last`."""
    opened = RunFolder.leniently if unreadable_too else RunFolder
    if (Path(run) / "run.json").is_file():
        return opened(Path(run))
    known, wanted = RunFolder.all_in(paths.runs_folder(graph)) if graph else [], str(run)
    for folder in reversed(known):
        if wanted == "last" or (
            wanted.zfill(4) == folder.path.name if wanted.isdecimal() else wanted == folder.record.get("name")
        ):
            return opened(folder.path)
    titles = ", ".join(folder.record.get("name") or folder_number(folder.path) for folder in known[-20:])
    raise GradwireError(
        f'There is no run "{wanted}". '
        + (f"Give its folder, or one of: {titles}, last." if known else "Give a run's folder.")
    )


def graphs_around(folder: RunFolder) -> list[Graph]:
    """Give each graph that a run has trained, and the present one in the file that its folder is named after."""
    graphs, edits = [], folder.edits()
    for count in range(len(edits) + 1):
        with suppress(GradwireError):
            graphs.append(folder.graph_after(edits[:count]))
    with suppress(GradwireError):
        graphs.append(load_graph(folder.path.parent.with_suffix(GRAPH_SUFFIX)))
    return graphs
