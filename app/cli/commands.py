"""The commands and their options. Each imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from . import exchange_commands, run_commands, study_commands
from .application import app, sentences, show
from .options import (
    AsJson,
    Assignments,
    Device,
    DeviceOption,
    Sheet,
    Threads,
    file_argument,
    parse_assignments,
    with_data_options,
)

__all__ = ["app", "exchange_commands", "main", "run_commands", "study_commands"]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(f"gradwire {metadata.version('gradwire')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def edit(file: Annotated[Path | None, file_argument("[GRAPH|MODEL|BUNDLE]", "What to open.")] = None) -> None:
    """Open the editor."""
    with sentences():
        from ..editor import launch

        raise typer.Exit(launch(file))


@app.command()
def templates(as_json: AsJson = False) -> None:
    """List the templates."""
    from .. import api

    show(api.templates(), as_json, "templates")


@app.command()
@with_data_options
def new(
    graph: Annotated[Path, file_argument("GRAPH", "The file to write, such as mine.gradwire.")],
    template: Annotated[str | None, typer.Option(metavar="NAME", help="Start from this template.")] = None,
    data: Annotated[str | None, typer.Option(metavar="PATH", help="Fit the network to this data.")] = None,
    *,
    settings: dict[str, Any],
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column to keep as an input, and not to split by. Repeatable."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a graph: empty, from a template, or a starter network for your data."""
    with sentences(as_json):
        from ...nodes.data import describe
        from ...nodes.lowering import analyze
        from .. import api
        from ..authoring.starters.new_graph import PRETRAINED_OFFER, TRANSFER, make_starter, suits_pretrained
        from . import progress
        from .decisions import explain

        with progress.working("Reading"):
            starter = make_starter(
                graph, template=template, data=data, settings=settings, keep=keep or (), overwrite=overwrite
            )
        made = starter.graph
        result: dict[str, Any] = {"graph": str(graph), "template": template}
        if data is not None:
            chosen = next(iter(made.nodes.values())).settings
            result |= {role: chosen.get(role, []) for role in ("target", "ignore")}
            result |= {role: chosen[role] for role in ("time", "series") if isinstance(chosen.get(role), list)}
            result |= {role: [chosen[role]] for role in ("time", "group") if isinstance(chosen.get(role), str)}
            result["notices"] = [explain(decision) for decision in starter.decisions]
            result["notices"] += [problem["message"] for problem in api.check(made)["problems"]]
            if template is None and suits_pretrained(analyze(made, describe)):
                result["notices"].append(f"{PRETRAINED_OFFER} For one, add --template {TRANSFER} --overwrite.")
    show(result, as_json, "new")


@app.command()
@with_data_options
def data(
    path: Annotated[Path, file_argument("PATH", "A table, a folder, or images.")],
    head: Annotated[int, typer.Option(min=0, metavar="N", help="Show the first rows as they were read.")] = 0,
    *,
    settings: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Show what the reader sees in a file."""
    with sentences(as_json):
        from .. import api
        from . import progress

        with progress.working("Reading"):
            result = api.data(path, head=head, settings=settings)
    show(result, as_json, "data")


@app.command()
def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="mnist, fashion-mnist or trec.")], as_json: AsJson = False
) -> None:
    """Fetch a public data set. The data path download:NAME then reads it."""
    with sentences(as_json):
        from .. import api
        from . import progress

        with progress.working("Downloading"):
            result = api.download(name)
    show(result, as_json, "download")


@app.command()
def check(
    graph: Annotated[Path, file_argument("GRAPH|MODEL", "What to check.")],
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Show problems, shapes, parameters, FLOPs and memory."""
    with sentences(as_json):
        from .. import api
        from . import progress, text_output

        with progress.working("Checking"):
            result = api.check(graph, settings=parse_assignments(assignments))
    show(result, as_json, "check")
    for problem in result["problems"]:
        print(text_output.problem(problem), file=sys.stderr)
    raise typer.Exit(int(any(problem["severity"] == "error" for problem in result["problems"])))


@app.command()
def load_weights(
    graph: Annotated[Path, file_argument("GRAPH", "The graph whose runs are to start from the weights.")],
    model: Annotated[Path, file_argument("MODEL", "The trained model that has them.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report what would match.")] = False,
    as_json: AsJson = False,
) -> None:
    """Have a graph start from another model's weights, and report which layers match."""
    with sentences(as_json):
        from .. import api
        from . import progress

        with progress.working("Matching"):
            result = api.load_weights(graph, model, dry_run=dry_run)
    show(result, as_json, "load_weights")


@app.command()
def evaluate(
    model: Annotated[Path, file_argument("MODEL", "A trained model.")],
    data: Annotated[Path, file_argument("DATA", "A table or images. Of a folder, the test part is taken.")],
    sheet: Sheet = "",
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on data, beside a trivial baseline."""
    with sentences(as_json):
        from .. import api
        from . import progress

        with progress.working("Scoring"):
            result = api.evaluate(model, data, sheet=sheet, device=device.value, threads=threads)
    show(result, as_json, "evaluate")


@app.command()
def predict(
    model: Annotated[Path, file_argument("MODEL", "A trained model.")],
    data: Annotated[Path, file_argument("DATA", "A table, an image, or a folder of either. It needs no target.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE.csv", help="Where to write.")],
    sheet: Sheet = "",
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Write every row of the data with the model's prediction for it, and score the rows that have labels."""
    with sentences(as_json):
        from .. import api
        from . import progress

        with progress.working("Predicting"):
            result = api.predict(model, data, output, sheet=sheet, device=device.value, threads=threads)
    show(result, as_json, "predict")


@app.command()
def doctor(
    device: Annotated[Device | None, typer.Option(help="Test this device alone, and fail if it is unusable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show versions and devices, and self-test every kernel."""
    with sentences(as_json):
        from .. import api
        from . import progress

        result = api.doctor(device.value if device else None, track=progress.track_cases)
    show(result, as_json, "doctor")
    faulty = [
        found
        for found in result["devices"]
        if not found["usable"] and (found["name"] == device or "self_test" in found)
    ]
    for found in faulty:
        print(f"The device {found['name']} cannot be used. {found['why']}", file=sys.stderr)
    raise typer.Exit(int(bool(faulty)))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    commands = {
        command.name or command.callback.__name__.replace("_", "-")
        for command in app.registered_commands
        if command.callback
    }
    first = arguments[0] if arguments else ""
    if not arguments or (
        first not in commands and not first.startswith("-") and (Path(first).suffix or Path(first).is_file())
    ):
        arguments.insert(0, "edit")
    app(arguments, prog_name="gradwire")
