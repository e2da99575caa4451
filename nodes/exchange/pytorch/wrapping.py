"""Breaking long lines as ruff would. A trailing comma keeps each break in place under any wider limit."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator

WIDTH = 88
INDENT = "    "
_REPEATED = re.compile(r"(.*) (for _ in range\(\d+\))")
_ASSIGNED = re.compile(r"( *(?:return |[\w.,()\[\] ]+ = ))(.*)")


def simplify(expression: str) -> str:
    """Remove needless brackets from an expression whose only strings are identifiers."""
    tree = ast.parse(expression, mode="eval").body
    text = ast.unparse(tree)[1:-1] if isinstance(tree, ast.Tuple) else ast.unparse(tree)
    return re.sub(r"(?<=\de)\+", "", text).replace("'", '"')


def indented(lines: Iterable[str]) -> list[str]:
    """Indent all lines that are not blank by one level."""
    return [INDENT + line if line else "" for line in lines]


def docstring(text: str, depth: int) -> list[str]:
    """Return the lines of a docstring that will be indented `depth` times."""
    lines = textwrap.wrap(text, WIDTH - len(INDENT) * depth - 6)
    return [f'"""{lines[0]}', *lines[1:], '"""'] if lines[1:] else [f'"""{line}"""' for line in lines]


def _depths(text: str) -> Iterator[tuple[int, str, int]]:
    """Each character's place, and how many brackets lie around it."""
    depth = 0
    for place, character in enumerate(text):
        if character in ")]}":
            depth -= 1
        yield place, character, depth
        if character in "([{":
            depth += 1


def wrap(line: str) -> list[str]:
    """Break one line of code into lines that fit."""
    if len(line) <= WIDTH:
        return [line]
    margin = line[: len(line) - len(line.lstrip())]
    if found := _ASSIGNED.fullmatch(line):
        opening, value = found.groups()
        tree = ast.parse(value, mode="eval").body
        if isinstance(tree, ast.Tuple):
            lines = (f"{margin}{INDENT}{ast.get_source_segment(value, item)}," for item in tree.elts)
            return [f"{opening}(", *(part for one in lines for part in wrap(one)), f"{margin})"]
        if not isinstance(tree, ast.Call | ast.Dict | ast.List):
            return [f"{opening}(", margin + INDENT + value, f"{margin})"]
    return _exploded(line, margin)


def _exploded(line: str, margin: str) -> list[str]:
    """Each item of the last bracket, or of a function's parameters, gets a line of its own."""
    brackets = [place for place, character, depth in _depths(line) if character in "()[]{}" and not depth]
    start, stop = (brackets[:2] if line.lstrip().startswith("def ") else brackets[-2:]) or (0, 0)
    if stop <= start + 1:
        return [line]
    inside = line[start + 1 : stop]
    if repeated := _REPEATED.fullmatch(inside):
        item, loop = (margin + INDENT + part for part in repeated.groups())
        return [line[: start + 1], *_exploded(item, margin + INDENT), loop, margin + line[stop:]]
    commas = [place for place, character, depth in _depths(inside) if character == "," and not depth]
    items = [inside[left + 1 : right].strip() for left, right in zip([-1, *commas], [*commas, None], strict=True)]
    # A comma would make a tuple of an index or of a bracketed sum.
    is_call = line[start] == "(" and re.match(r"[\w\])]", line[start - 1])
    comma = "," if commas or is_call else ""
    parts = [part for item in items if item for part in wrap(f"{margin}{INDENT}{item}{comma}")]
    return [line[: start + 1], *parts, margin + line[stop:]]


def wrapped(lines: Iterable[str]) -> str:
    """Join lines of code into a text, breaking those that are too long."""
    return "".join(f"{part}\n" for line in lines for part in wrap(line))
