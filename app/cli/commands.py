"""The commands and their options. Each imports what it needs when it runs, so that `--help` is quick."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ...engine.errors import GradwireError
from .options import (
    AsJson,
    Assignments,
    DataAssignments,
    Device,
    DeviceOption,
    Horizon,
    Ignored,
    Known,
    Past,
    Series,
    Sheet,
    Targets,
    TaskOption,
    TestData,
    Threads,
    Time,
    Types,
    data_settings,
    file_argument,
    parse_assignments,
)

app = typer.Typer(
    help="Design neural networks on a canvas, and train them. With no command, or with just a file, the editor opens.",
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@contextmanager
def _sentences(as_json: bool = False) -> Iterator[None]:
    """End on the user's problems with a sentence instead of a traceback."""
    try:
        yield
    except GradwireError as error:
        message, status = str(error), 1
    except OSError as error:
        message, status = f"The system refused an operation ({error}). Check the paths, permissions and free space.", 1
    except MemoryError:
        message, status = "There is not enough memory. Use smaller layers, a smaller batch or less data.", 1
    except KeyboardInterrupt as interrupt:
        message, status = str(interrupt) or "Stopped.", 130
    else:
        return
    print(message, file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    raise typer.Exit(status)


def _show(result: dict[str, Any], as_json: bool, command: str) -> None:
    from ...nodes.files import without_nan
    from .reports import REPORTS

    if command != "train":  # It tells its notices before it starts.
        for notice in result.get("notices", ()):
            print(notice, file=sys.stderr)
    print(json.dumps(without_nan(result), indent=2) if as_json else REPORTS[command](result))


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
def edit(file: Annotated[Path | None, file_argument("[GRAPH|MODEL]", "What to open.")] = None) -> None:
    """Open the editor."""
    with _sentences():
        from ..editor import launch

        raise typer.Exit(launch(file))


@app.command()
def templates(as_json: AsJson = False) -> None:
    """List the templates."""
    from .. import api

    _show(api.templates(), as_json, "templates")


@app.command()
def new(
    graph: Annotated[Path, file_argument("GRAPH", "The file to write, such as mine.gradwire.")],
    template: Annotated[str | None, typer.Option(metavar="NAME", help="Start from this template.")] = None,
    data: Annotated[str | None, typer.Option(metavar="PATH", help="Fit the network to this data.")] = None,
    target: Targets = None,
    ignore: Ignored = None,
    types: Types = None,
    sheet: Sheet = "",
    test_data: TestData = None,
    task: TaskOption = None,
    time: Time = "",
    series: Series = None,
    known: Known = None,
    past: Past = None,
    horizon: Horizon = None,
    assignments: DataAssignments = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a graph: empty, from a template, or a starter network for your data."""
    with _sentences(as_json):
        from .. import api
        from . import progress

        settings = data_settings(
            target,
            ignore,
            types,
            sheet,
            test_data,
            task,
            assignments,
            time,
            series=series,
            known=known,
            past=past,
            horizon=horizon,
        )
        with progress.working("Reading"):
            made = api.new(graph, template=template, data=data, settings=settings, overwrite=overwrite)
        result: dict[str, Any] = {"graph": str(graph), "template": template}
        if data is not None:
            chosen = next(iter(made.nodes.values())).settings
            result |= {role: chosen.get(role, []) for role in ("target", "ignore")}
            result |= {role: chosen[role] for role in ("time", "series") if isinstance(chosen.get(role), list)}
            result["notices"] = [problem["message"] for problem in api.check(made)["problems"]]
    _show(result, as_json, "new")


@app.command()
def data(
    path: Annotated[Path, file_argument("PATH", "A table, a folder, or images.")],
    head: Annotated[int, typer.Option(min=0, metavar="N", help="Show the first rows as they were read.")] = 0,
    target: Targets = None,
    ignore: Ignored = None,
    types: Types = None,
    sheet: Sheet = "",
    test_data: TestData = None,
    task: TaskOption = None,
    time: Time = "",
    series: Series = None,
    known: Known = None,
    past: Past = None,
    horizon: Horizon = None,
    assignments: DataAssignments = None,
    as_json: AsJson = False,
) -> None:
    """Show what the reader sees in a file."""
    with _sentences(as_json):
        from .. import api
        from . import progress

        settings = data_settings(
            target,
            ignore,
            types,
            sheet,
            test_data,
            task,
            assignments,
            time,
            series=series,
            known=known,
            past=past,
            horizon=horizon,
        )
        with progress.working("Reading"):
            result = api.data(path, head=head, settings=settings)
    _show(result, as_json, "data")


@app.command()
def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="mnist, fashion-mnist or trec.")], as_json: AsJson = False
) -> None:
    """Fetch a public data set. The data path download:NAME then reads it."""
    with _sentences(as_json):
        from .. import api
        from . import progress

        with progress.working("Downloading"):
            result = api.download(name)
    _show(result, as_json, "download")


@app.command()
def check(
    graph: Annotated[Path, file_argument("GRAPH|MODEL", "What to check.")],
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Show problems, shapes, parameters, FLOPs and memory."""
    with _sentences(as_json):
        from .. import api
        from . import progress, reports

        with progress.working("Checking"):
            result = api.check(graph, settings=parse_assignments(assignments))
    _show(result, as_json, "check")
    for problem in result["problems"]:
        print(reports.problem(problem), file=sys.stderr)
    raise typer.Exit(int(any(problem["severity"] == "error" for problem in result["problems"])))


@app.command()
def train(
    graph: Annotated[Path, file_argument("GRAPH|MODEL", "A graph, or a model to go on from.")],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="MODEL", help="Save the weights that were best on validation."),
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="PATH", help="Train on this in place of the graph's data.")
    ] = None,
    test_data: TestData = None,
    epochs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Passes over the training rows.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="Settles weights, order and dropout.")] = None,
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Train a graph. Ctrl+C keeps a checkpoint."""
    with _sentences(as_json):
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
                settings=settings,
                _observer=observer,
            )
    _show(result | {"model": output}, as_json, "train")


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
    with _sentences(as_json):
        from .. import api
        from . import progress

        with progress.working("Scoring"):
            result = api.evaluate(model, data, sheet=sheet, device=device.value, threads=threads)
    _show(result, as_json, "evaluate")


@app.command()
def predict(
    model: Annotated[Path, file_argument("MODEL", "A trained model.")],
    data: Annotated[Path, file_argument("DATA", "A table, an image or a folder. It needs no target.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE.csv", help="Where to write.")],
    sheet: Sheet = "",
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Write every row of the data with the model's prediction for it."""
    with _sentences(as_json):
        from .. import api
        from . import progress

        with progress.working("Predicting"):
            result = api.predict(model, data, output, sheet=sheet, device=device.value, threads=threads)
    _show(result, as_json, "predict")


@app.command()
def doctor(
    device: Annotated[Device | None, typer.Option(help="Test this device alone, and fail if it is unusable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show versions and devices, and self-test every kernel."""
    with _sentences(as_json):
        from .. import api
        from . import progress

        result = api.doctor(device.value if device else None, track=progress.track_cases)
    _show(result, as_json, "doctor")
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
            stream.reconfigure(errors="replace")
    arguments = sys.argv[1:]
    commands = {command.callback.__name__ for command in app.registered_commands if command.callback}
    first = arguments[0] if arguments else ""
    if not arguments or (
        first not in commands and not first.startswith("-") and (Path(first).suffix or Path(first).is_file())
    ):
        arguments.insert(0, "edit")
    app(arguments, prog_name="gradwire")
