"""Making a graph: empty, from a template, or a starter network for some data."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...nodes.data.memory.given import Data, is_sequence
from ...nodes.document import Graph
from ...nodes.storage.file_names import PathLike
from ..authoring.starters.decisions import names_in
from ..authoring.starters.new_graph import Starter, make_starter
from ..data_paths.data_copies import hiding_held_paths, hold_data_of, move_data_beside
from .given_data import Target, starter_data, with_target
from .runner import job


def _log(starter: Starter) -> None:
    logger = logging.getLogger(__name__)
    if others := starter.likely_targets[1:]:
        message = 'The target "%s" is a guess. The other candidates are %s. To choose, give settings={"target": ...}.'
        logger.warning(message, starter.likely_targets[0], ", ".join(f'"{name}"' for name in others))
    for decision in starter.decisions:
        logger.warning("%s", decision.message)


@job("Reading")
@hiding_held_paths()
def new(
    path: PathLike | None = None,
    *,
    template: str | None = None,
    data: Data | None = None,
    target: Target | None = None,
    settings: Mapping[str, Any] | None = None,
    keep: str | Sequence[str] = (),
    overwrite: bool = False,
    _on_starter: Callable[[Starter], None] = _log,
) -> Graph:
    """Make a graph: empty, from a template, or a starter network for some data.

    With `data`, columns that are ids or give the target away are left out. An id that repeats, or a date with which
    the rows drift, settles the split. Each such decision is logged as a warning, and so is a guessed target, with the
    other candidates.

    A graph names a copy of data that is in memory. That lies in the folder `NAME.gwdata` beside the graph's file. Until
    the graph is saved, the copy is a temporary one, which goes when the program ends.

    Args:
        path: Where to save the graph. By default it is not saved.
        template: The name of a template, as `templates` lists them. With `data`, the template is fitted to that.
        data: The path of a table, or of a folder of tables or images. Or a pandas or Polars frame, an Arrow table, an
            array of rows or of images, a dict of columns, a list of rows, or a pair of features and targets.
        target: The name of the column to predict, or a list of names. For data in memory it may be the values
            themselves, one for each row. By default it is guessed.
        settings: Settings of the data node, such as `{"target": "species"}`. They need `data`.
        keep: Columns that stay ordinary inputs, even if they look like ids, leaks or times to split by.
        overwrite: Whether a file at `path` may be replaced.

    Returns:
        The graph.

    Raises:
        GradwireError: If the file exists, the data cannot be read, or the template does not fit it.

    Example:
        >>> graph = api.new("mass.gradwire", data="sample:penguins", settings={"target": "body_mass_g"})
        >>> api.check(graph)["nodes"][-1]["type"]
        'squared_error'
        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> graph = api.new(data=X, target=X[:, 0] * X[:, 1] > 0)
        >>> api.check(graph)["nodes"][0]["shapes"]["features"]
        [3]
    """
    given, named = with_target(data, target)
    settings = dict(settings or {}) | named
    kept = list(keep) if is_sequence(keep) else [keep]
    if kept not in ([], [""], [None]):
        settings["keep"] = [*names_in(settings, "keep"), *kept]
    if given is not None:
        given, settings = starter_data(given, settings)
    starter = make_starter(path, template=template, data=given, settings=settings, overwrite=overwrite)
    if path is None:
        hold_data_of(starter.graph)
    else:
        move_data_beside(starter.graph, Path(path))
    _on_starter(starter)
    return starter.graph
