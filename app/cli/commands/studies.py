"""The commands that make many runs of one graph."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

import typer

from ..application import app, running_job, show, terminable
from ..options import (
    AsJson,
    Assignments,
    Device,
    DeviceOption,
    Scheduler,
    file_argument,
    parse_assignments,
    with_options,
)

if TYPE_CHECKING:
    from ...jobs.ablate import AblateResult
    from ...jobs.cross_validate import CrossValidateResult, FoldScores
    from ...jobs.sweep import SweepResult

Graph = Annotated[Path, file_argument("GRAPH", "The graph to study.")]
Seeds = Annotated[int, typer.Option(min=1, metavar="N", help="Train each configuration with this many random seeds.")]
Folds = Annotated[
    int | None, typer.Option(min=2, metavar="K", help="Score each configuration by k-fold cross-validation.")
]
Metric = Annotated[
    str, typer.Option(metavar="NAME", help="The metric to compare by. By default, the task's main metric.")
]


class _RunOptions(TypedDict):
    """The arguments with which every study is told where and how to train."""

    settings: dict[str, Any]
    device: str
    workers: int | None
    threads: int | None
    scheduler: str | None


def _run_options(
    *,
    device: DeviceOption = Device.auto,
    workers: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The number of parallel runs. By default, one per core or GPU."),
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The total number of CPU threads for all workers.")
    ] = None,
    scheduler: Scheduler = None,
    assignments: Assignments = None,
) -> _RunOptions:
    settings = parse_assignments(assignments)
    return _RunOptions(settings=settings, device=device.value, workers=workers, threads=threads, scheduler=scheduler)


def _pairs(given: list[str] | None, option: str, example: str) -> dict[str, str]:
    if odd := [text for text in given or () if "=" not in text]:
        raise typer.BadParameter(f'"{odd[0]}" is not of the form {example}.', param_hint=option)
    names = [text.partition("=")[0] for text in given or ()]
    if twice := [name for name in names if names.count(name) > 1]:
        raise typer.BadParameter(f"{twice[0]} is named twice. Name it once, as in {example}.", param_hint=option)
    return dict(text.split("=", 1) for text in given or ())


@app.command()
@with_options("options", _run_options)
def cross_validate(
    graph: Graph,
    folds: Annotated[int, typer.Option(min=2, metavar="K", help="The number of folds.")] = 5,
    *,
    options: _RunOptions,
    as_json: AsJson = False,
) -> None:
    """Run k-fold cross-validation: train once per fold, and score each run on its held-out fold."""
    with running_job(as_json), terminable():
        from ... import api

        result = api.cross_validate(graph, folds=folds, **options)
    show(result, as_json, cross_validate_text)


def _fold_row(fold: "FoldScores") -> list[str]:
    from ....engine.metrics.estimates import Estimate
    from ....nodes.storage.file_names import folder_number

    run = folder_number(fold["run"])
    if (estimate := Estimate.within(fold)) is None:
        return [str(fold["fold"]), "–", "", "", "", run]
    baseline = "–" if estimate.baseline is None else f"{estimate.baseline:.4f}"
    interval = " to ".join(f"{end:.4f}" for end in estimate.interval or ())
    return [str(fold["fold"]), f"{estimate.score:.4f}", interval, baseline, f"{estimate.rows:,}", run]


def cross_validate_text(result: "CrossValidateResult") -> str:
    """List the folds, and then the mean scores."""
    from ..text_output import scores_text, table_text

    titles = ["fold", result["metric"], "95% interval", "baseline", "rows", "run"]
    folds = table_text([titles, *map(_fold_row, result["folds"])], left=1)
    return f"{folds}\n\n{scores_text({'cross-validated': result})}"


def _part_title(study: "SweepResult | AblateResult") -> str:
    return "cross-validated" if study["scored_on"] == "test" else "validation"


@app.command()
@with_options("options", _run_options)
def sweep(
    graph: Graph,
    vary: Annotated[
        list[str], typer.Option(metavar="ID.SETTING=A,B,C|LOW:HIGH[:log]", help="A setting and its values. Repeatable.")
    ],
    trials: Annotated[int | None, typer.Option(min=1, metavar="N", help="The number of configurations to try.")] = None,
    seeds: Seeds = 1,
    folds: Folds = None,
    method: Annotated[str, typer.Option(metavar="auto|grid|random|tpe", help="The search method.")] = "auto",
    prune: Annotated[bool, typer.Option("--prune", help="Stop the trials that are behind the median.")] = False,
    metric: Metric = "",
    table: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE.csv", help="Save a table of the trials.")
    ] = None,
    *,
    options: _RunOptions,
    as_json: AsJson = False,
) -> None:
    """Run a hyperparameter sweep, ranked by validation score. After Ctrl+C, the same command resumes it."""
    ranges = _pairs(vary, "--vary", "dense_1.units=16,32")
    with running_job(as_json), terminable():
        from ... import api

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
            **options,
        )
    show(result, as_json, sweep_text)
    if result["best"] is None:
        raise typer.Exit(1)


def sweep_text(result: "SweepResult") -> str:
    """Rank the best settings, and count the runs that did not finish."""
    from ....engine.metrics.estimates import Estimate
    from ....nodes.storage.file_names import folder_number
    from ...formatting import estimate_text
    from ..text_output import table_text

    ranking, parts = result["ranking"], []
    if best := result["best"]:
        rows = [
            [
                *map(str, one["settings"].values()),
                f"{one['score']:.4f}" + ("" if one["deviation"] is None else f" ± {one['deviation']:.4f}"),
                f"{one['parameters']:,}",
                folder_number(one["run"] or ""),
            ]
            for one in ranking[:20]
        ]
        parts.append(
            table_text([[*best["settings"], result["metric"], "parameters", "run"], *rows], len(best["settings"]))
        )
        if estimate := Estimate.within(best):
            parts.append(estimate_text(f"The best settings' {_part_title(result)}", estimate))
    for state in dict.fromkeys(trial["state"] for trial in result["trials"] if trial["state"] != "finished"):
        some = [trial for trial in result["trials"] if trial["state"] == state]
        parts.append(f"{state.capitalize()}: {len(some):,} of {len(result['trials']):,} runs. {some[0]['why']}".strip())
    return "\n\n".join(parts if best else ["No configuration finished all its runs.", *parts])


@app.command()
@with_options("options", _run_options)
def ablate(
    graph: Graph,
    node: Annotated[list[str] | None, typer.Option(metavar="ID", help="A node to bypass. Repeatable.")] = None,
    seeds: Seeds = 5,
    folds: Folds = None,
    stand_in: Annotated[
        list[str] | None, typer.Option(metavar='"ID=TYPE SETTINGS"', help="Replace a node that cannot be bypassed.")
    ] = None,
    instead: Annotated[
        list[str] | None, typer.Option(metavar="ID.SETTING=VALUE", help="Change a setting in the ablated runs only.")
    ] = None,
    metric: Metric = "",
    *,
    options: _RunOptions,
    as_json: AsJson = False,
) -> None:
    """Run an ablation study: train with and without some nodes, on the same seeds."""
    stand_ins = _pairs(stand_in, "--stand-in", '"gate=dense 32"')
    changes = parse_assignments(instead)
    with running_job(as_json), terminable():
        from ... import api

        result = api.ablate(
            graph, node or (), seeds=seeds, folds=folds, stand_ins=stand_ins, instead=changes, metric=metric, **options
        )
    show(result, as_json, ablate_text)


def ablate_text(result: "AblateResult") -> str:
    """Give the difference that the nodes make, with its interval and the verdict."""
    (low, high), verdict = result["interval"], result["verdict"]
    conclusions = {
        "no effect": "It has no effect on this metric.",
        "unclear": "The difference may be due to chance. More seeds would narrow the interval.",
    }
    return (
        f"{_part_title(result).capitalize()} {result['metric']} is {result['with']:.4f} with it and "
        f"{result['without']:.4f} without.\nThe difference is {result['difference']:+.4f} (95% confidence interval "
        f"{low:+.4f} to {high:+.4f}), over {result['pairs']} pairs.\n{conclusions.get(verdict, f'It {verdict}.')}"
    )
