"""The commands and their options. Each imports what it needs when it runs, so that `--help` is quick."""

import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ...engine.errors import GradwireError

app = typer.Typer(
    help="Design neural networks on a canvas, and train them. With no command, or with just a file, the editor opens.",
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    numpy = "numpy"
    cuda = "cuda"


def _file(name: str, help: str) -> Any:
    # Our own readers say what is wrong with a file, and exit with 1.
    return typer.Argument(metavar=name, help=help, readable=False)


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
DeviceOption = Annotated[
    Device, typer.Option(help="auto takes a working GPU, else cpu. numpy is the reference kernels.")
]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="CPU threads. By default, all.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="ID.SETTING=VALUE",
        help="Change a setting for this command. ID is a node, training or data.",
    ),
]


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


def _show(result: dict[str, Any], as_json: bool, as_text: Callable[[dict[str, Any]], str]) -> None:
    from ...nodes.files import without_nan

    print(json.dumps(without_nan(result), indent=2) if as_json else as_text(result))


def _settings(assignments: list[str] | None) -> dict[str, Any]:
    from ...nodes.files import parse_json

    settings = {}
    for assignment in assignments or ():
        address, equals, text = assignment.partition("=")
        if not equals or "." not in address:
            raise typer.BadParameter(f'"{assignment}" is not like dense_1.units=32.', param_hint="--set")
        try:
            settings[address] = parse_json(text)
        except ValueError:
            settings[address] = text
    return settings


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
def edit(file: Annotated[Path | None, _file("[GRAPH|MODEL]", "What to open.")] = None) -> None:
    """Open the editor."""
    with _sentences():
        from ..editor import launch

        raise typer.Exit(launch(file))


@app.command()
def templates(as_json: AsJson = False) -> None:
    """List the templates."""
    from .. import api
    from . import reports

    _show(api.templates(), as_json, reports.templates)


@app.command()
def new(
    graph: Annotated[Path, _file("GRAPH", "The file to write, such as mine.gradwire.")],
    template: Annotated[str | None, typer.Option(metavar="NAME", help="Start from this template.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a graph, empty or from a template."""
    with _sentences(as_json):
        from .. import api

        api.new(graph, template=template, overwrite=overwrite)
    _show({"graph": str(graph), "template": template}, as_json, lambda result: f"Wrote {graph}.")


@app.command()
def check(
    graph: Annotated[Path, _file("GRAPH|MODEL", "What to check.")],
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Show problems, shapes, parameters, FLOPs and memory."""
    with _sentences(as_json):
        from .. import api
        from . import reports

        result = api.check(graph, settings=_settings(assignments))
    _show(result, as_json, reports.check)
    for problem in result["problems"]:
        print(reports.problem(problem), file=sys.stderr)
    raise typer.Exit(int(any(problem["severity"] == "error" for problem in result["problems"])))


@app.command()
def train(
    graph: Annotated[Path, _file("GRAPH|MODEL", "A graph, or a model to go on from.")],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="MODEL", help="Save the weights that were best on validation."),
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="PATH", help="Train on this in place of the graph's data.")
    ] = None,
    test_data: Annotated[str | None, typer.Option(metavar="PATH", help="Score this once, after training.")] = None,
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
        from . import progress, reports

        settings = _settings(assignments)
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
    _show(result | {"model": output}, as_json, reports.train)


@app.command()
def evaluate(
    model: Annotated[Path, _file("MODEL", "A trained model.")],
    data: Annotated[Path, _file("DATA", "A CSV file, or IDX images. Of a folder, the test part is taken.")],
    device: DeviceOption = Device.auto,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on data, beside a trivial baseline."""
    with _sentences(as_json):
        from .. import api
        from . import progress, reports

        with progress.spinner("Scoring"):
            result = api.evaluate(model, data, device=device.value, threads=threads)
    for notice in result["notices"]:
        print(notice, file=sys.stderr)
    _show(result, as_json, reports.evaluate)


@app.command()
def doctor(
    device: Annotated[Device | None, typer.Option(help="Test this device alone, and fail if it is unusable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show versions and devices, and self-test every kernel."""
    with _sentences(as_json):
        from .. import api
        from . import progress, reports

        result = api.doctor(device.value if device else None, track=progress.track_cases)
    _show(result, as_json, reports.doctor)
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
