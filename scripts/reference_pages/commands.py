"""The commands, from the program that parses them."""

import enum
import inspect
import typing
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from typer.main import get_command

from gradwire.app.cli.commands import app
from gradwire.app.manual.markup import code, definitions, fenced, prose

_COMMON_FROM = 5
"""An option that this many commands have in common is described once."""
_LINKED_FROM = 3
"""If a command has this many other options in common with an earlier one, its entry links to that one's."""
_OBVIOUS_WORDS = 4

Row = tuple[str, str]


def _choices(annotation: object) -> list[str]:
    if inspect.isclass(annotation) and issubclass(annotation, enum.Enum):
        return [member.value for member in annotation]
    return [choice for part in typing.get_args(annotation) for choice in _choices(part)]


def _is_argument(parameter: Any) -> bool:
    return parameter.param_type_name == "argument"


def _is_obvious(parameter: Any) -> bool:
    """An argument whose help is as short as "What to check." needs no more than its place in the usage line."""
    return _is_argument(parameter) and "," not in parameter.help and len(parameter.help.split()) <= _OBVIOUS_WORDS


def _placeholder(parameter: Any) -> str:
    return parameter.metavar or parameter.name.upper()


def _row(command: Any, parameter: Any) -> Row:
    meaning = [prose(parameter.help or "")]
    if choices := _choices(inspect.signature(command.callback).parameters[parameter.name].annotation):
        meaning.append(f"One of {code(choices)}.")
    if _is_argument(parameter):
        return f"`{_placeholder(parameter).strip('[]')}`", " ".join(meaning)
    value = "" if parameter.is_flag else f" {_placeholder(parameter)}"
    if parameter.default and not parameter.is_flag:
        meaning.append(f"Default: `{getattr(parameter.default, 'value', parameter.default)}`.")
    return code(flag + value for flag in [*parameter.opts, *parameter.secondary_opts]), " ".join(meaning)


def _table(rows: list[Row]) -> str:
    """Dialects of Markdown disagree on a bar between backticks in a table, so alternatives are spelled out."""
    return definitions("Argument", ((name.replace("|", "` or `"), text) for name, text in rows))


def _usage(name: str, command: Any, common: list[str]) -> str:
    """List what a command needs, and the `common` options that it takes. Its table has the other options."""
    words = ["gradwire", name]
    for parameter in command.params:
        if _is_argument(parameter):
            placeholder = _placeholder(parameter).strip("[]")
            words.append(placeholder if parameter.required else f"[{placeholder}]")
        elif parameter.required:
            words += [parameter.opts[0], _placeholder(parameter)]
    return " ".join([*words, *(f"[{flag}]" for flag in common)])


def _flags(rows: Iterable[Row]) -> list[str]:
    return [row[0].strip("`").split()[0].rstrip("`,") for row in rows]


def parts() -> Iterator[str]:
    commands = {name: command for name, command in get_command(app).commands.items() if not command.hidden}
    commands = dict(sorted(commands.items()))
    rows = {
        name: [_row(command, one) for one in command.params if not _is_obvious(one)]
        for name, command in commands.items()
    }
    counts = Counter(row for own in rows.values() for row in own if row[0].startswith("`-"))
    common = [row for row, count in counts.items() if count >= _COMMON_FROM]
    described: dict[str, list[Row]] = {}
    yield "## Common options"
    yield "Each command shows in brackets which of these it takes."
    yield _table(common)
    yield "## Commands"
    yield ", ".join(f"[`{name}`](#{name})" for name in commands)
    for name, command in commands.items():
        own = [row for row in rows[name] if row not in common]
        options = [row for row in own if row[0].startswith("`-")]
        in_common = {other: [row for row in options if row in theirs] for other, theirs in described.items()}
        similar = max(in_common, key=lambda other: len(in_common[other]), default="")
        linked = in_common[similar] if len(in_common.get(similar, ())) >= _LINKED_FROM else []
        described[name] = [row for row in own if row not in linked]
        yield f"### {name}"
        yield prose(command.help)
        yield fenced("text", _usage(name, command, _flags(row for row in rows[name] if row in common)))
        yield _table(described[name])
        if linked:
            yield f"As in [`{similar}`](#{similar}): {code(_flags(linked))}."
