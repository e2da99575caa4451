"""The Python API, from its signatures and its docstrings."""

import ast
import enum
import inspect
import itertools
import re
import sys
import textwrap
import typing
from collections.abc import Iterator
from typing import Any

from gradwire.app import api
from gradwire.app.api import nodes as plug_ins
from gradwire.app.manual.markup import code, fenced, prose, table

_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n", re.MULTILINE)
_LINE_WIDTH = 90


def _one_line(text: str) -> str:
    return prose(" ".join(text.split()))


def _items(body: str) -> list[tuple[str, str]]:
    """Split lines such as `name: meaning`, whose further lines are indented."""
    pairs = (item.partition(": ") for item in re.split(r"\n(?=\S)", body))
    return [(f"`{name}`", _one_line(meaning)) for name, _, meaning in pairs]


def _docstring(thing: object) -> Iterator[str]:
    description, *sections = _SECTION.split(inspect.getdoc(thing) or "")
    yield from map(_one_line, description.strip().split("\n\n"))
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(indented).strip()
        if title == "Example":
            yield fenced("pycon" if body.startswith(">>>") else "py", body)
        elif title == "Returns":
            yield f"**Returns:** {_one_line(body)}"
        elif title == "Raises":
            yield from (f"**Raises** {name}: {meaning}" for name, meaning in _items(body))
        else:
            yield table(("Argument" if title == "Args" else "Attribute", "Meaning"), _items(body))


def _signature(name: str, function: Any) -> str:
    parameters = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name not in ("self", "cls") and not one.name.startswith("_")
    ]
    line = f"{name}{inspect.Signature(parameters)}"
    return fenced("py", textwrap.fill(line, _LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False))


def _members(kind: type, with_properties: bool) -> Iterator[tuple[str, Any]]:
    """A method is meant for users if its docstring describes its arguments or gives an example."""
    for name, member in vars(kind).items():
        is_described = inspect.isfunction(member) and _SECTION.search(inspect.cleandoc(member.__doc__ or ""))
        if not name.startswith("_") and (is_described or (with_properties and isinstance(member, property))):
            yield name, member


def _entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isfunction(thing):
        yield _signature(name, thing)
    yield from _docstring(thing)
    if inspect.isclass(thing) and issubclass(thing, enum.Enum):
        yield f"Members: {code(member.name for member in thing)}."
    elif inspect.isclass(thing):
        for member_name, member in _members(thing, with_properties=thing is api.Model):
            yield from _entry(f"{name}.{member_name}", member)


def _key_meanings(result: type) -> dict[str, str]:
    """Read the strings that follow the keys of a `TypedDict` and of its bases, which Python does not keep."""
    meanings = {}
    for base in filter(typing.is_typeddict, getattr(result, "__orig_bases__", ())):
        meanings |= _key_meanings(base)
    (definition,) = ast.parse(inspect.getsource(result)).body
    for key, following in itertools.pairwise(definition.body):
        if isinstance(key, ast.AnnAssign) and isinstance(following, ast.Expr):
            meanings[key.target.id] = following.value.value
    return meanings


def _results(functions: list[Any]) -> Iterator[str]:
    """Describe the types of results that the functions' docstrings refer to."""
    for function in functions:
        returned = typing.get_type_hints(function).get("return")
        known = vars(sys.modules[getattr(returned, "__module__", function.__module__)])
        for name in re.findall(r"`([A-Z]\w+)`", function.__doc__):
            if typing.is_typeddict(result := known.get(name)):
                meanings = _key_meanings(result)
                yield f"### {name}"
                yield table(("Key", "Meaning"), ((f"`{key}`", _one_line(text)) for key, text in meanings.items()))
                if others := [key for key in result.__annotations__ if key not in meanings]:
                    yield f"{'Other keys' if meanings else 'Keys'}: {code(others)}."


def parts() -> Iterator[str]:
    public = {name: getattr(api, name) for name in api.__all__}
    functions = {name: thing for name, thing in public.items() if inspect.isfunction(thing)}
    classes = {name: thing for name, thing in public.items() if name not in functions}
    yield "## Functions"
    yield table(
        ("Function", "Purpose"), ((f"[`{name}`](#{name})", next(_docstring(one))) for name, one in functions.items())
    )
    for name, function in functions.items():
        yield from _entry(name, function)
    yield "## Classes"
    for name, kind in classes.items():
        yield from _entry(name, kind)
    yield "## Results"
    yield from _results(list(functions.values()))
    yield "## For plug-ins"
    yield "These names are in `gradwire.app.api.nodes`. [Plug-ins](plugins.md) shows how to use them."
    for name in plug_ins.__all__:
        if name not in public and not inspect.ismodule(thing := getattr(plug_ins, name)):
            yield from _entry(name, thing)
