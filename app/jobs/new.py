"""Making a graph: empty, from a template, or a starter network for some data."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from ...nodes.document import Graph
from ..authoring.graphs import PathLike
from ..authoring.starters.new_graph import make_starter


def new(
    path: PathLike | None = None,
    *,
    template: str | None = None,
    data: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    keep: str | Sequence[str] = (),
    overwrite: bool = False,
) -> Graph:
    """Make a graph, and save it if `path` is given. With `data` it is a starter network, or the template refitted.

    `settings` are the data node's, such as `target`. Columns that are ids or give the target away are left out, and an
    id that repeats or a date with which the rows drift settles the split. Each such decision is logged as a warning.
    The columns in `keep` stay ordinary inputs.
    """
    starter = make_starter(path, template=template, data=data, settings=settings, keep=keep, overwrite=overwrite)
    for decision in starter.decisions:
        logging.getLogger(__name__).warning("%s", decision.message)
    return starter.graph
