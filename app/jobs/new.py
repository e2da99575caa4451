"""Making a graph: empty, from a template, or a starter network for some data."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...nodes.document import Graph
from ...nodes.storage.file_names import PathLike
from ..authoring.starters.new_graph import Starter, make_starter
from .runner import job


def _log(starter: Starter) -> None:
    logger = logging.getLogger(__name__)
    if others := starter.likely_targets[1:]:
        message = 'The target "%s" is a guess. The other candidates are %s. To choose, give settings={"target": ...}.'
        logger.warning(message, starter.likely_targets[0], ", ".join(f'"{name}"' for name in others))
    for decision in starter.decisions:
        logger.warning("%s", decision.message)


@job("Reading")
def new(
    path: PathLike | None = None,
    *,
    template: str | None = None,
    data: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    keep: str | Sequence[str] = (),
    overwrite: bool = False,
    _on_starter: Callable[[Starter], None] = _log,
) -> Graph:
    """Make a graph: empty, from a template, or a starter network for some data.

    With `data`, columns that are ids or give the target away are left out. An id that repeats, or a date with which
    the rows drift, settles the split. Each such decision is logged as a warning, and so is a guessed target, with the
    other candidates.

    Args:
        path: Where to save the graph. By default it is not saved.
        template: The name of a template, as `templates` lists them. With `data`, the template is fitted to that.
        data: A table, or a folder of tables or images.
        settings: Settings of the data node, such as `{"target": "species"}`. They need `data`.
        keep: Columns that stay ordinary inputs, whatever would be decided about them.
        overwrite: Whether a file at `path` may be replaced.

    Returns:
        The graph.

    Raises:
        GradwireError: If the file exists, the data cannot be read, or the template does not fit it.

    Example:
        >>> graph = api.new("mass.gradwire", data="sample:penguins", settings={"target": "body_mass_g"})
        >>> api.check(graph)["nodes"][-1]["type"]
        'squared_error'
    """
    starter = make_starter(path, template=template, data=data, settings=settings, keep=keep, overwrite=overwrite)
    _on_starter(starter)
    return starter.graph
