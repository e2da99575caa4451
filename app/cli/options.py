"""Options that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

import typer

_Command = Callable[..., None]


class TaskChoice(StrEnum):
    """The choices of `--task`."""

    classify = "classify"
    regress = "regress"
    multilabel = "multilabel"
    forecast = "forecast"


class Device(StrEnum):
    """The choices of `--device`."""

    auto = "auto"
    cpu = "cpu"
    numpy = "numpy"
    cuda = "cuda"


def file_argument(name: str, help: str) -> Any:
    """Declare a path that typer does not check, since our own readers say what is wrong and exit with 1."""
    return typer.Argument(metavar=name, help=help, readable=False)


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
DeviceOption = Annotated[
    Device, typer.Option(help="auto uses a GPU if that would be faster. numpy uses the reference kernels.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on the Dask cluster at this address.")]
Threads = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="CPU threads. By default, chosen for the processor.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="ID.SETTING=VALUE",
        help='Change a setting for this command. ID is a node\'s id, "training" or "data".',
    ),
]
Sheet = Annotated[str, typer.Option(metavar="NAME", help="The sheet to read from a spreadsheet.", show_default=False)]
TestData = Annotated[str | None, typer.Option(metavar="PATH", help="A test set, which is scored once after training.")]


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """Turn options such as `dense_1.units=32` into settings. A value is read as JSON, or else taken as text."""
    from ...nodes.storage.strict_json import parse_json

    settings = {}
    for assignment in assignments or ():
        address, equals, text = assignment.partition("=")
        if not equals or "." not in address:
            raise typer.BadParameter(f'"{assignment}" is not of the form dense_1.units=32.', param_hint="--set")
        try:
            settings[address] = parse_json(text)
        except ValueError:
            settings[address] = text
    return settings


def _data_settings(
    *,
    target: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to predict. Repeatable.")] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out. Repeatable.")
    ] = None,
    types: Annotated[
        list[str] | None,
        typer.Option(
            "--type",
            metavar="COLUMN=TYPE",
            help="A column's type: number, category, embedding, text, date or image. Repeatable.",
        ),
    ] = None,
    sheet: Sheet = "",
    test_data: TestData = None,
    task: Annotated[TaskChoice | None, typer.Option(help="The kind of task.")] = None,
    time: Annotated[
        str,
        typer.Option(
            metavar="COLUMN[,COLUMN]",
            help="The time column. For tasks other than forecast, the latest rows are held out.",
            show_default=False,
        ),
    ] = "",
    series: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column that identifies the series. Repeatable.")
    ] = None,
    known: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column whose future values are known in advance. Repeatable."),
    ] = None,
    past: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The number of past steps that a forecast uses.")
    ] = None,
    horizon: Annotated[int | None, typer.Option(min=1, metavar="N", help="The number of steps to forecast.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="data.SETTING=VALUE", help="Change any setting of the data node."),
    ] = None,
) -> dict[str, Any]:
    """Turn the data options into the settings of a data node."""
    if any("=" not in pair for pair in types or ()):
        raise typer.BadParameter("write it like postcode=category.", param_hint="--type")
    kinds = dict(pair.rsplit("=", 1) for pair in types or ())
    given = {
        "target": target,
        "ignore": ignore,
        "types": kinds,
        "sheet": sheet,
        "test_path": test_data,
        "task": task and task.value,
        "time": [name.strip() for name in time.split(",") if name.strip()],
        "series": series,
        "known": known,
        "past": past,
        "horizon": horizon,
    }
    others = {address.removeprefix("data."): value for address, value in parse_assignments(assignments).items()}
    return {name: value for name, value in given.items() if value} | others


def with_options(keyword: str, group: Callable[..., object]) -> Callable[[_Command], _Command]:
    """Give a command the parameters of `group` as options, in place of its `keyword`, which gets what that returns."""

    def decorate(command: _Command) -> _Command:
        own, options = inspect.signature(command), inspect.signature(group).parameters

        @wraps(command)
        def run(**given: Any) -> None:
            given[keyword] = group(**{name: given.pop(name) for name in options})
            command(**given)

        parameters = [
            one for name, kept in own.parameters.items() for one in (options.values() if name == keyword else [kept])
        ]
        run.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


with_data_options = with_options("settings", _data_settings)
"""Gives a command the options of a data node."""
