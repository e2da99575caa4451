"""The Python API, from its signatures and its docstrings."""

import enum
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from typer.main import get_command

from gradwire.app import api
from gradwire.app.api import nodes as plug_ins
from gradwire.app.cli.commands import app
from gradwire.app.manual.markup import code, definitions, fenced, prose, table

_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n", re.MULTILINE)
_PLAIN_TYPE = re.compile(r"(int|float|bool|str)( \| None)?")
_LINE_WIDTH = 90
_COMMON_FROM = 3
"""An argument that this many functions describe in the same words is described once."""

Row = tuple[str, str]


def _one_line(text: str) -> str:
    return prose(" ".join(text.split()))


def _items(body: str) -> list[Row]:
    """Split lines such as `name: meaning`, whose further lines are indented."""
    pairs = (item.partition(": ") for item in re.split(r"\n(?=\S)", body))
    return [(f"`{name}`", _one_line(meaning)) for name, _, meaning in pairs]


def _parsed(thing: object) -> tuple[str, dict[str, str]]:
    """Split a docstring into its description and its sections by title."""
    description, *rest = _SECTION.split(inspect.getdoc(thing) or "")
    sections = {title: textwrap.dedent(body).strip() for title, body in zip(rest[::2], rest[1::2], strict=True)}
    return description.strip(), sections


def _common_arguments(functions: list[Any]) -> list[Row]:
    """Of arguments with one name, only the most common is taken, so that each name has one shared meaning."""
    bodies = (_parsed(function)[1].get("Args") for function in functions)
    counts = Counter(row for body in bodies if body for row in _items(body))
    common: dict[str, str] = {}
    for (name, meaning), count in counts.most_common():
        if count >= _COMMON_FROM:
            common.setdefault(name, meaning)
    return sorted(common.items())


def _summary(thing: object) -> str:
    return _one_line(_parsed(thing)[0].partition("\n\n")[0])


def _docstring(thing: object, omitted: Collection[Row], with_result: bool) -> Iterator[str]:
    """The details, errors and examples are left to `help` and to the written pages."""
    yield _summary(thing)
    for title, body in _parsed(thing)[1].items():
        if title in ("Args", "Attributes"):
            rows = (row for row in _items(body) if row not in omitted)
            yield definitions("Argument" if title == "Args" else "Attribute", rows)
        elif title == "Returns" and with_result:
            yield f"**Returns:** {_one_line(body)}"


def _signature(name: str, function: Any) -> str:
    parameters = [
        one.replace(annotation=one.empty, default=... if inspect.isfunction(one.default) else one.default)
        for one in inspect.signature(function).parameters.values()
        if one.name not in ("self", "cls") and not one.name.startswith("_")
    ]
    return f"{name}{inspect.Signature(parameters)}".replace("=Ellipsis", "=...")


def _members(kind: type, with_properties: bool) -> Iterator[tuple[str, Any]]:
    """A method is meant for users if its docstring describes its arguments or gives an example."""
    for name, member in vars(kind).items():
        is_described = inspect.isfunction(member) and _SECTION.search(inspect.cleandoc(member.__doc__ or ""))
        if not name.startswith("_") and (is_described or (with_properties and isinstance(member, property))):
            yield name, member


def _entry(name: str, thing: Any, omitted: Collection[Row], with_result: bool = True) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isfunction(thing):
        lines = textwrap.fill(_signature(name, thing), _LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)
        yield fenced("py", lines)
    yield from _docstring(thing, omitted, with_result)
    if inspect.isclass(thing):
        for member_name, member in _members(thing, with_properties=thing is api.Model):
            yield from _entry(f"{name}.{member_name}", member, omitted)


def _overview(name: str, thing: Any) -> Iterator[Row]:
    """Yield a row for a function, or for a class and each of its methods."""
    if inspect.isfunction(thing):
        yield f"`{_signature(name, thing)}`", _summary(thing)
        return
    meaning = _summary(thing)
    if issubclass(thing, enum.Enum):
        meaning += f" Members: {code(member.name for member in thing)}."
    elif attributes := _parsed(thing)[1].get("Attributes"):
        meaning += f" Attributes: {', '.join(attribute for attribute, _ in _items(attributes))}."
    yield f"`{name}`", meaning
    for member_name, member in _members(thing, with_properties=False):
        yield from _overview(f"{name}.{member_name}", member)


def _type_text(parameter: inspect.Parameter) -> str:
    return getattr(parameter.annotation, "__name__", str(parameter.annotation))


def _like_command(name: str, function: Any, command: Any, common: Collection[Row]) -> Iterator[str]:
    """Describe a function that has a command, and leave to that one's page what is the same for both."""
    parameters = inspect.signature(function).parameters
    flags = {flag for option in command.params for flag in option.opts}
    same = [
        argument
        for argument, parameter in parameters.items()
        if f"--{argument.replace('_', '-')}" in flags and _PLAIN_TYPE.fullmatch(_type_text(parameter))
    ]
    rows = _items(_parsed(function)[1]["Args"]) if parameters else []
    linked = [row for row in rows if row[0].strip("`") in same and row not in common]
    yield from _entry(name, function, [*common, *linked], with_result=False)
    if linked:
        names = ", ".join(argument for argument, _ in linked)
        yield f"As in [`gradwire {command.name}`](commands.md#{command.name}): {names}."
    yield "**Returns:** The command's [result](commands.md#json-output)."


def parts() -> Iterator[str]:
    public = {name: getattr(api, name) for name in api.__all__}
    functions = {name: thing for name, thing in public.items() if inspect.isfunction(thing)}
    classes = {name: thing for name, thing in public.items() if name not in functions}
    commands = get_command(app).commands
    common = _common_arguments(list(functions.values()))
    yield "## Common arguments"
    yield "These mean the same in every function that does not describe them itself."
    yield definitions("Argument", common)
    yield "## Functions"
    yield ", ".join(f"[`{name}`](#{name})" for name in functions)
    for name, function in functions.items():
        command = commands.get(name.removesuffix("_onnx").replace("_", "-"))
        if command and name != "new":  # It returns a graph, where its command prints a summary.
            yield from _like_command(name, function, command, common)
        else:
            yield from _entry(name, function, common)
    yield "## Classes"
    for name, kind in classes.items():
        yield from _entry(name, kind, common)
    yield "## For plug-ins"
    yield "These names are in `gradwire.app.api.nodes`. [Plug-ins](plugins.md) shows how to use them."
    own = {name: getattr(plug_ins, name) for name in plug_ins.__all__ if name not in public}
    rows = (row for name, thing in own.items() if not inspect.ismodule(thing) for row in _overview(name, thing))
    yield table(("Name", "Purpose"), rows)
