"""The commands that make many runs of one graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from .application import app, sentences, show, terminable
from .options import AsJson, Assignments, Device, DeviceOption, Scheduler, file_argument, parse_assignments

Graph = Annotated[Path, file_argument("GRAPH", "The graph to study.")]
Seeds = Annotated[int, typer.Option(min=1, metavar="N", help="Train each setting with this many seeds.")]
Folds = Annotated[int | None, typer.Option(min=2, metavar="K", help="Score each setting by K-fold cross-validation.")]
Metric = Annotated[str, typer.Option(metavar="NAME", help="The metric to judge by. By default, the most telling.")]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Runs at once. By default, one a core or GPU.")]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="CPU threads of all workers together.")]


def _pairs(given: list[str] | None, option: str, example: str) -> dict[str, str]:
    if odd := [text for text in given or () if "=" not in text]:
        raise typer.BadParameter(f'"{odd[0]}" is not like {example}.', param_hint=option)
    names = [text.partition("=")[0] for text in given or ()]
    if twice := [name for name in names if names.count(name) > 1]:
        raise typer.BadParameter(f"{twice[0]} is named twice. Name it once, as in {example}.", param_hint=option)
    return dict(text.split("=", 1) for text in given or ())


@contextmanager
def _watched() -> Iterator[Any]:
    from ...nodes.runtime.progress import report_progress
    from . import progress

    def watch(study: Any) -> None:
        done = sum(trial.ended for trial in study.trials)
        report_progress(f"{done:,} of {study.total:,} runs", done, study.total)

    with progress.working("Preparing"), terminable():
        yield watch


@app.command()
def cross_validate(
    graph: Graph,
    folds: Annotated[int, typer.Option(min=2, metavar="K", help="How many parts the data is cut into.")] = 5,
    device: DeviceOption = Device.auto,
    workers: Workers = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Train once for each fold of the data, and score each run on the fold that it never saw."""
    settings = parse_assignments(assignments)
    with sentences(as_json), _watched() as watch:
        from .. import api

        result = api.cross_validate(
            graph,
            folds=folds,
            settings=settings,
            device=device.value,
            workers=workers,
            threads=threads,
            scheduler=scheduler,
            _watch=watch,
        )
    show(result, as_json, "cross_validate")


@app.command()
def sweep(
    graph: Graph,
    vary: Annotated[
        list[str], typer.Option(metavar="ID.SETTING=A,B,C|LOW:HIGH[:log]", help="A setting and its values. Repeatable.")
    ],
    trials: Annotated[int | None, typer.Option(min=1, metavar="N", help="How many sets of settings to try.")] = None,
    seeds: Seeds = 1,
    folds: Folds = None,
    method: Annotated[str, typer.Option(metavar="auto|grid|random|tpe", help="How settings are chosen.")] = "auto",
    prune: Annotated[bool, typer.Option("--prune", help="Stop the trials that lag behind the median.")] = False,
    metric: Metric = "",
    table: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE.csv", help="Save the trials.")] = None,
    device: DeviceOption = Device.auto,
    workers: Workers = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Train with many settings, and rank them on validation. After Ctrl+C, the same command goes on."""
    ranges, settings = _pairs(vary, "--vary", "dense_1.units=16,32"), parse_assignments(assignments)
    with sentences(as_json), _watched() as watch:
        from .. import api

        result = api.sweep(
            graph,
            ranges,
            trials=trials,
            seeds=seeds,
            folds=folds,
            method=method,
            prune=prune,
            metric=metric,
            table=table,
            settings=settings,
            device=device.value,
            workers=workers,
            threads=threads,
            scheduler=scheduler,
            _watch=watch,
        )
    show(result, as_json, "sweep")
    raise typer.Exit(int(result["best"] is None))


@app.command()
def ablate(
    graph: Graph,
    node: Annotated[list[str] | None, typer.Option(metavar="ID", help="A node to bypass. Repeatable.")] = None,
    seeds: Seeds = 5,
    folds: Folds = None,
    stand_in: Annotated[
        list[str] | None, typer.Option(metavar='"ID=TYPE SETTINGS"', help="Replace a node that cannot be bypassed.")
    ] = None,
    instead: Annotated[
        list[str] | None, typer.Option(metavar="ID.SETTING=VALUE", help="A setting for the ablated side alone.")
    ] = None,
    metric: Metric = "",
    device: DeviceOption = Device.auto,
    workers: Workers = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Ask whether some nodes help: train with and without them on the same seeds."""
    stand_ins = _pairs(stand_in, "--stand-in", '"gate=dense 32"')
    changes, settings = parse_assignments(instead), parse_assignments(assignments)
    with sentences(as_json), _watched() as watch:
        from .. import api

        result = api.ablate(
            graph,
            node or (),
            seeds=seeds,
            folds=folds,
            stand_ins=stand_ins,
            instead=changes,
            metric=metric,
            settings=settings,
            device=device.value,
            workers=workers,
            threads=threads,
            scheduler=scheduler,
            _watch=watch,
        )
    show(result, as_json, "ablate")
