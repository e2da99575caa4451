"""The classes of the written file. Uses that differ only in numbers share one, whose constructor takes those."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from .names import VARIABLES, Namespace, identifier
from .wrapping import docstring, indented, simplify

SEQUENTIAL, MODULE_LIST = "nn.Sequential({})", "nn.ModuleList([{}])"


class Argument(NamedTuple):
    """One argument of a constructor: its parameter's name, and the source of its value."""

    role: str
    text: str
    default: str | None = None
    """With one, it is given by keyword."""


@dataclass(eq=False)
class ClassOutline:
    """A generated class, without its members' arguments."""

    name: str
    about: str
    methods: list[str]
    uses: dict[Constructor, None] = field(default_factory=dict)
    closing: list[str] = field(default_factory=list)
    """The last lines of its constructor."""


@dataclass(frozen=True)
class Constructor:
    """A constructor call for one module or tensor. In a text, `{}` stands for the arguments or the members."""

    form: str | ClassOutline
    arguments: tuple[Argument, ...] = ()
    members: tuple[tuple[str, Constructor], ...] = ()
    buffer: str = ""
    """For a tensor that is not learned, "saved" or "unsaved"."""
    deviation: str = ""
    """For a random tensor, what `{deviation}` in its text stands for."""

    @property
    def pattern(self) -> Hashable:
        """A key that is equal for calls that differ only in their arguments' values."""
        if isinstance(self.form, ClassOutline):
            return self.form
        roles = tuple(argument.role for argument in self.arguments)
        return self.form, roles, self.buffer, tuple(member.pattern for _, member in self.members)


def _annotation(texts: Sequence[str]) -> str:
    def kind(text: str) -> str:
        if text in ("True", "False"):
            return "bool"
        return {"(": "tuple", '"': "str"}.get(text[0], "int" if text.isdecimal() else "float")

    return " | ".join(sorted(set(map(kind, texts))))


class ClassRegistry:
    """Collects the generated classes, and merges those that differ only in sizes or initial values."""

    def __init__(self) -> None:
        self._outlines: dict[Hashable, ClassOutline] = {}
        self._names = Namespace(VARIABLES, joint="")
        self._arguments: dict[Constructor, tuple[Argument, ...]] = {}

    def use(self, name: str, about: str, members: dict[str, Constructor], methods: list[str]) -> Constructor:
        """Record one use of a class with these members and methods, and return its constructor call."""
        key = name, tuple((attribute, make.pattern) for attribute, make in members.items()), tuple(methods)
        if key not in self._outlines:
            self._outlines[key] = ClassOutline(self._names.claim(name), about, methods)
        make = Constructor(self._outlines[key], members=tuple(members.items()))
        self._outlines[key].uses[make] = None
        return make

    def _call(self, makes: Sequence[Constructor], text_for: Callable[[str, tuple[str, ...]], str]) -> str:
        """One member's constructor, given what it is in each use of the class."""
        form, parts = makes[0].form, []
        if isinstance(form, str) and makes[0].members:
            items = [
                self._call([member for _, member in column], text_for)
                for column in zip(*(make.members for make in makes), strict=True)
            ]
            if len(set(items)) > 1:
                return form.format(", ".join(items))
            repeated = f"{items[0]} for _ in range({len(items)})"
            return form.format(f"*({repeated})" if form == SEQUENTIAL else repeated)
        for column in zip(*(self._arguments.get(make, make.arguments) for make in makes), strict=True):
            (role, _, default), text = column[0], text_for(column[0].role, tuple(one.text for one in column))
            if text != default:
                parts.append(text if default is None else f"{role}={text}")
        if not isinstance(form, str):
            return f"{form.name}({', '.join(parts)})"
        deviation = text_for("deviation", tuple(make.deviation for make in makes))
        return form.format(", ".join(parts), deviation=deviation)

    def _lines(self, outline: ClassOutline) -> list[str]:
        uses, names, lines = list(outline.uses), Namespace(VARIABLES), []
        parameters: dict[tuple[str, ...], str] = {}

        def text_for(attribute: str, role: str, texts: tuple[str, ...]) -> str:
            if len(set(texts)) == 1:
                return texts[0]
            if texts not in parameters:
                parameters[texts] = names.claim(identifier(f"{attribute}_{role}") if role in names else role)
            return parameters[texts]

        for column in zip(*(use.members for use in uses), strict=True):
            attribute, first = column[0]
            call = self._call([make for _, make in column], partial(text_for, attribute))
            if first.buffer:
                unsaved = ", persistent=False" if first.buffer == "unsaved" else ""
                lines.append(f'self.register_buffer("{attribute}", {call}{unsaved})')
            else:
                lines.append(f"self.{attribute} = {call}")
        for place, use in enumerate(uses):
            by_keyword = "" if len(parameters) > 2 else None
            self._arguments[use] = tuple(Argument(name, texts[place], by_keyword) for texts, name in parameters.items())
        listed = "".join(f", {name}: {_annotation(texts)}" for texts, name in parameters.items())
        opening = [f"def __init__(self{listed}) -> None:", *indented(["super().__init__()", *lines, *outline.closing])]
        parts = [docstring(outline.about, 1), opening if lines else [], outline.methods]
        return [f"class {outline.name}(nn.Module):", *indented([x for part in parts if part for x in ("", *part)][1:])]

    def lines(self, model: ClassOutline) -> list[list[str]]:
        """Return the lines of each class, after those that it uses."""
        return [self._lines(outline) for outline in (*self._outlines.values(), model)]


def literal(value: object) -> str:
    """Return the source of a number, of one of our own words, or of a tuple of numbers."""
    if isinstance(value, tuple | list):
        return f"({', '.join(map(literal, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, float):
        return simplify(repr(float(value)).replace("inf", "math.inf").replace("nan", "math.nan"))
    return simplify(repr(value))
