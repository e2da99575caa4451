"""Which run's weights go into the export of a graph."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.document import Graph
from ...nodes.runtime.wording import listed
from ...nodes.storage import paths
from ...nodes.storage.file_names import folder_number
from ..authoring.graph_diff import thresholds_chosen_since
from ..authoring.graphs import copy_of, set_settings
from ..formatting import capitalized
from ..models.loading import read_model
from ..models.model_file import TrainedModel
from ..runs.latest_run import latest_run, network_edits
from ..runs.relinking import with_data_of
from ..runs.run_folder import RunFolder

_UNFINISHED = {
    "running": "is still training",
    "stopped": "was stopped before its end",
    "interrupted": "was interrupted",
    "failed": "failed",
    "diverged": "diverged",
}


@dataclass(frozen=True)
class RunChoice:
    """The run whose weights a graph is exported with or, where there is none, the reason."""

    run: RunFolder | None = None
    obstacle: str = ""
    """Why the graph's runs cannot stand for it. Empty if it has never been trained."""
    nearest: RunFolder | None = None
    """The run that the user may have meant all the same."""
    notices: list[str] = field(default_factory=list)

    def refusal(self) -> GradwireError:
        """Make the error that names the obstacle and the options that get around it."""
        other = f"--run {folder_number(self.nearest.path)}" if self.nearest else "--run"
        return GradwireError(
            f"{self.obstacle} Train the graph first, or add {other} for the network as it was trained, or --untrained "
            "for the graph with its initial weights."
        )


def choose_run(graph: Graph, path: Path | None) -> RunChoice:
    """Find the graph's latest run, or say why none of its runs will do."""
    sound, newest = latest_run(graph, path), latest_run(graph, path, diverged_too=True)
    if sound and not sound.edits_since:
        if newest and newest.folder.state == "diverged":
            notice = f"The weights are those of {sound.folder.title}, since {newest.folder.title} diverged."
            return RunChoice(sound.folder, notices=[notice])
        return RunChoice(sound.folder, notices=[f"The weights are those of {sound.folder.title}."])
    if newest and newest.edits_since:
        obstacle = f"The graph has changed since {newest.folder.title} trained it: {listed(newest.edits_since, 3)}."
        return RunChoice(obstacle=obstacle, nearest=newest.folder)
    if newest:
        return RunChoice(obstacle=f"The graph's latest run, {newest.folder.title}, diverged.", nearest=newest.folder)
    if path and RunFolder.all_in(paths.runs_folder(path)):
        return RunChoice(
            obstacle=f"No run in {paths.runs_folder(path).name} has trained this graph: each is a study's trial with "
            "other settings, or has no trained weights that can be read."
        )
    return RunChoice()


def model_of(run: RunFolder, graph: Graph, overridden: Collection[str]) -> tuple[TrainedModel, list[str]]:
    """Load a run's best weights, with a threshold that has been set in the graph since. Also gives notices."""
    model = read_model(run.best_checkpoint())
    trained = with_data_of(copy_of(model.graph), graph)
    chosen = {key: value for key, value in thresholds_chosen_since(graph, trained).items() if key not in overridden}
    set_settings(trained, chosen)
    notices = [f"{key} is {value}, as in the graph and not as in the run." for key, value in chosen.items()]
    if (state := run.state) in _UNFINISHED:
        notices.append(f"{capitalized(run.title)} {_UNFINISHED[state]}, so these are its best weights so far.")
    return replace(model, graph=trained), notices


def as_drawn_now(model: TrainedModel, graph: Graph) -> TrainedModel:
    """Give a model the present graph's layout, notes and training settings, if that is still the same network."""
    if network_edits(model.graph, graph):
        return model
    present = copy_of(graph)
    set_settings(present, dict(_decisions(model.graph)))
    return replace(model, graph=present)


def _decisions(graph: Graph) -> Iterator[tuple[str, object]]:
    for node in graph.nodes.values():
        for setting in ("positive", "threshold", "min_confidence"):
            if setting in node.settings:
                yield f"{node.id}.{setting}", node.settings[setting]
