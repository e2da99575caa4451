"""The commands that make and manage runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .application import app, sentences, show
from .options import (
    AsJson,
    Assignments,
    Device,
    DeviceOption,
    Order,
    Scheduler,
    TestData,
    Threads,
    file_argument,
    parse_assignments,
)

_RUN = "its number, name or folder, or last."

Output = Annotated[
    str | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the weights that were best on validation.")
]
Subject = Annotated[Path, file_argument("GRAPH|MODEL", "A graph, or a model to start from its weights.")]


@app.command()
def train(
    graph: Annotated[Path, file_argument("GRAPH|MODEL", "A graph, or a model to go on from.")],
    output: Output = None,
    data: Annotated[
        str | None, typer.Option(metavar="PATH", help="Train on this in place of the graph's data.")
    ] = None,
    test_data: TestData = None,
    epochs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Passes over the training rows.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="Settles weights, order and dropout.")] = None,
    resume: Annotated[str | None, typer.Option(metavar="RUN", help=f"Go on with this run: {_RUN}")] = None,
    from_step: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="With --resume, branch from the checkpoint nearest to this step."),
    ] = None,
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    scheduler: Scheduler = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Train a graph. Ctrl+C keeps a checkpoint to resume from."""
    with sentences(as_json):
        from .. import api
        from . import progress

        settings = parse_assignments(assignments)
        with progress.TrainingProgress() as observer:
            result = api.train(
                graph,
                output,
                data=data,
                test_data=test_data,
                epochs=epochs,
                seed=seed,
                device=device.value,
                threads=threads,
                scheduler=scheduler,
                settings=settings,
                resume=resume,
                from_step=from_step,
                _observer=observer,
            )
    show(result | {"model": output}, as_json, "train")


@app.command()
def replay(
    run: Annotated[Path, file_argument("RUN", "A run's folder.")],
    output: Output = None,
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Train again as a run did, live edits included, and compare the weights."""
    with sentences(as_json):
        from .. import api
        from ..runs.lookup import find_run
        from . import progress

        with progress.TrainingProgress() as observer:
            result = api.replay(run, output, device=device.value, threads=threads, _observer=observer)
        result["original_state"] = find_run(run).state
    show(result | {"model": output}, as_json, "replay")


@app.command()
def runs(
    graph: Annotated[Path, file_argument("GRAPH", "The graph whose runs to list.")],
    sort: Annotated[Order, typer.Option(help="By score, the best comes first.")] = Order.run,
    diff: Annotated[
        tuple[str, str] | None, typer.Option(metavar="RUN RUN", help="Show what differs between two runs.")
    ] = None,
    name: Annotated[
        tuple[str, str] | None, typer.Option(metavar="RUN NAME", help=f"Name a run, given by {_RUN}")
    ] = None,
    curves: Annotated[tuple[str, str] | None, typer.Option(metavar="RUN FILE.csv", help="Save a run's curves.")] = None,
    delete: Annotated[list[str] | None, typer.Option(metavar="RUN", help="Delete a run for good. Repeatable.")] = None,
    as_json: AsJson = False,
) -> None:
    """List, compare, name and delete a graph's runs."""
    with sentences(as_json):
        from .. import api
        from ..jobs.runs import rank_of
        from ..runs.lookup import find_run

        result: dict[str, Any] = api.compare_runs(*(find_run(run, graph).path for run in diff)) if diff else {}
        if name:
            api.name_run(find_run(name[0], graph).path, name[1])
        if curves:
            api.save_curves(find_run(curves[0], graph).path, curves[1])
        for folder in dict.fromkeys(find_run(run, graph, unreadable_too=True).path for run in delete or ()):
            api.delete_run(folder)
        found = api.runs(graph)
    if sort is not Order.run:
        found["runs"].sort(key=rank_of if sort is Order.score else lambda run: run[sort.value] or 0)
    show(found | result, as_json, "runs")


def _add_experiment(job: str, doing: str, summary: str) -> None:
    def experiment(
        graph: Subject,
        device: DeviceOption = Device.auto,
        threads: Threads = None,
        assignments: Assignments = None,
        as_json: AsJson = False,
    ) -> None:
        with sentences(as_json):
            from .. import api
            from . import progress

            settings = parse_assignments(assignments)
            with progress.working(doing):
                result = getattr(api, job)(graph, settings=settings, device=device.value, threads=threads)
        show(result, as_json, "experiment")

    experiment.__name__ = job
    app.command(help=summary)(experiment)


_add_experiment("find_rate", "Trying rates", "Try rising learning rates, and suggest one.")
_add_experiment("overfit_batch", "Training", "See whether the network can learn a few rows by heart.")
