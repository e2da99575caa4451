"""The commands that make and manage runs."""

import os
import shlex
import subprocess
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NotRequired, cast

import typer

from ..application import app, reporting_failure, running_job, show
from ..options import (
    AsJson,
    Assignments,
    Device,
    DeviceOption,
    Scheduler,
    TestData,
    Threads,
    file_argument,
    parse_assignments,
)

if TYPE_CHECKING:
    from ...jobs.experiments import FindRateResult, OverfitBatchResult
    from ...jobs.runs import ListedRun, RunsResult
    from ...jobs.train import ReplayResult
    from ...runs.result import TrainResult

    class TrainOutput(TrainResult):
        """What `gradwire train` prints."""

        model: str | None
        resume_command: NotRequired[str]

    class ReplayOutput(ReplayResult, TrainOutput):
        """What `gradwire replay` prints."""

        original_state: str

    class RunsOutput(RunsResult):
        """What `gradwire runs` prints."""

        differences: NotRequired[list[str]]


_RUN = 'its number, name or folder, or "last".'
_STOPPED_EARLY = (
    "Early stopping ended the run, as validation stopped improving. --resume continues with the same patience."
)

Output = Annotated[
    str | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the weights that were best on validation.")
]
Subject = Annotated[Path, file_argument("GRAPH|MODEL", "A graph, or a model to start from its weights.")]


class Order(StrEnum):
    """The choices of `--sort`."""

    run = "run"
    score = "score"
    steps = "steps"
    parameters = "parameters"


@app.command()
def train(
    graph: Annotated[Path, file_argument("GRAPH|MODEL", "A graph, or a model to continue training.")],
    output: Output = None,
    data: Annotated[str | None, typer.Option(metavar="PATH", help="Train on this data instead of the graph's.")] = None,
    test_data: TestData = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The number of passes over the training set.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="The random seed for initial weights, shuffling and dropout.")
    ] = None,
    resume: Annotated[str | None, typer.Option(metavar="RUN", help=f"Resume this run: {_RUN}")] = None,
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
    with reporting_failure(as_json):
        from ... import api
        from ..training_progress import TrainingProgress

        settings = parse_assignments(assignments)
        with TrainingProgress() as observer:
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
    printed = cast("TrainOutput", {**result, "model": output})
    if "resume_settings" in result:
        printed["resume_command"] = _resume_command(graph, result["run"], result["resume_settings"], output)
    show(printed, as_json, train_text, with_notices=False)


def _resume_command(graph: Path, run: str, settings: dict[str, int], output: str | None) -> str:
    from ....nodes.storage.file_names import folder_number

    words = ["gradwire", "train", str(graph), "--resume", folder_number(run)]
    for address, value in settings.items():
        words += ["--epochs", str(value)] if address == "training.epochs" else ["--set", f"{address}={value}"]
    words += ["-o", output] if output else []
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def train_text(result: "TrainOutput") -> str:
    """Give a run's scores and findings, and say where it is."""
    from ..text_output import decision_lines, finding_text, scores_text

    parts = {"validation": result["validation"]}
    if "test" in result:
        parts["test"] = result["test"]
    lines = [
        f"{result['steps']:,} steps in {result['seconds']:.1f} s on {result['device']}. "
        f"The best weights are those of step {result['best_step']:,}.",
        *([_STOPPED_EARLY] if result.get("stopped_early") else []),
        "",
        scores_text(parts),
        "",
        *map(finding_text, result["findings"]),
        *decision_lines(result.get("decision")),
        f"Run: {result['run']}",
    ]
    if result["model"]:
        lines.append(f"Model: {result['model']}")
    if "resume_command" in result:
        lines += ["", "The run was still improving when it ended. To train further:", f"  {result['resume_command']}"]
    return "\n".join(lines)


@app.command()
def replay(
    run: Annotated[Path, file_argument("RUN", "A run's folder.")],
    output: Output = None,
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Reproduce a run, live edits included, and check that the weights are identical."""
    with reporting_failure(as_json):
        from ... import api
        from ...runs.lookup import find_run
        from ..training_progress import TrainingProgress

        with TrainingProgress() as observer:
            result = api.replay(run, output, device=device.value, threads=threads, _observer=observer)
        printed = cast("ReplayOutput", {**result, "original_state": find_run(run).state, "model": output})
    show(printed, as_json, replay_text, with_notices=False)


def replay_text(result: "ReplayOutput") -> str:
    """Give the text of `train`, and say whether the weights came out the same."""
    differs = "The weights differ from the original run's. Device, threads or library versions may have changed."
    lines = [train_text(result), "The weights are the original run's, bit for bit." if result["identical"] else differs]
    if result["original_state"] == "diverged":
        lines.append(f"That run diverged after step {result['steps']:,}, so the replay ends at that step.")
    return "\n".join(lines)


@app.command()
def runs(
    graph: Annotated[Path, file_argument("GRAPH", "The graph whose runs to list.")],
    sort: Annotated[Order, typer.Option(help="The sort order. With score, the best run comes first.")] = Order.run,
    diff: Annotated[
        tuple[str, str] | None, typer.Option(metavar="RUN RUN", help="Show what differs between two runs.")
    ] = None,
    name: Annotated[
        tuple[str, str] | None, typer.Option(metavar="RUN NAME", help=f"Name a run, given by {_RUN}")
    ] = None,
    curves: Annotated[tuple[str, str] | None, typer.Option(metavar="RUN FILE.csv", help="Save a run's curves.")] = None,
    delete: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="Delete a run permanently. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List, compare, name and delete a graph's runs."""
    with reporting_failure(as_json):
        from ... import api
        from ...jobs.runs import rank_of
        from ...runs.lookup import find_run

        compared = api.compare_runs(*(find_run(run, graph).path for run in diff)) if diff else None
        if name:
            api.name_run(find_run(name[0], graph).path, name[1])
        if curves:
            api.save_curves(find_run(curves[0], graph).path, curves[1])
        for folder in dict.fromkeys(find_run(run, graph, unreadable_too=True).path for run in delete or ()):
            api.delete_run(folder)
        printed = cast("RunsOutput", api.runs(graph))
    if compared:
        printed["differences"] = compared["differences"]
    if sort is Order.score:
        printed["runs"].sort(key=rank_of)
    elif sort is not Order.run:
        printed["runs"].sort(key=lambda run: run["steps" if sort is Order.steps else "parameters"] or 0)
    show(printed, as_json, runs_text)


def _run_row(run: "ListedRun") -> list[str]:
    from ....engine.metrics.estimates import Estimate
    from ....nodes.numerals import number_text
    from ....nodes.storage.file_names import folder_number
    from ...jobs.runs import headline_score

    headline, best = headline_score(run)
    score = "" if best is None else f"{headline} {number_text(best)}"
    estimate, parent = Estimate.within(run["validation"]), run["parent"]
    interval = " to ".join(number_text(end) for end in estimate.interval or ()) if estimate else ""
    verdict, rows = (estimate.verdict or "", f"{estimate.rows:,}") if estimate else ("", "")
    origin = f"{folder_number(parent['run'])} at {parent['step']:,}" if parent else ""
    counts = (f"{count:,}" if count else "" for count in (run["steps"], run["edits"], run["parameters"]))
    return [
        folder_number(run["run"]),
        run["name"],
        run["state"],
        score,
        interval,
        verdict,
        origin,
        rows,
        *counts,
    ]


def runs_text(result: "RunsOutput") -> str:
    """List the runs in a table, and then what differs between two, if that was asked for."""
    from ..text_output import table_text

    titles = ["run", "name", "state", "best validation", "95% interval", "vs. baseline", "branch of"]
    titles += ["rows", "steps", "edits", "parameters"]
    parts = [
        table_text([titles, *map(_run_row, result["runs"])], left=7) if result["runs"] else "There are no runs yet."
    ]
    if "differences" in result:
        parts.append("\n".join(result["differences"]) or "The two have the same graph, settings and data.")
    return "\n\n".join(parts)


@app.command()
def find_rate(
    graph: Subject,
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Run the learning-rate finder: try increasing learning rates, and suggest one."""
    with running_job(as_json):
        from ... import api

        result = api.find_rate(graph, settings=parse_assignments(assignments), device=device.value, threads=threads)
    show(result, as_json, find_rate_text)


def find_rate_text(result: "FindRateResult") -> str:
    """List every fifth rate with its loss, and give the verdict."""
    from ....nodes.numerals import number_text
    from ..text_output import table_text

    rows = [
        [number_text(rate, 2), number_text(loss)] for rate, loss in zip(result["rates"], result["losses"], strict=True)
    ]
    if not rows:
        return result["verdict"]
    return table_text([["learning rate", "loss"], *rows[::5]], left=0) + "\n\n" + result["verdict"]


@app.command()
def overfit_batch(
    graph: Subject,
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Check that the network can overfit one small batch."""
    with running_job(as_json):
        from ... import api

        result = api.overfit_batch(graph, settings=parse_assignments(assignments), device=device.value, threads=threads)
    show(result, as_json, overfit_batch_text)


def overfit_batch_text(result: "OverfitBatchResult") -> str:
    """Give the verdict."""
    return result["verdict"]
