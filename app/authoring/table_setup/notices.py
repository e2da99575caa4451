"""What needs attention in a table: each notice with its columns, and the changes that answer it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from ....nodes.library.sources import ReadsTable
from ....nodes.runtime.notices import Fix, Notice, ignore_fix, type_fix
from ..starters.decisions import Decision
from .choices import INPUT, TableChoices

Change = Callable[[TableChoices], TableChoices]
Severity = Literal["error", "warning", "notice"]

_QUOTED = re.compile(r'"([^"]+)"')
_REMEDY = re.compile(r"\b(?:[Ss]et|setting|[Rr]aise|[Ll]ower) (\w+(?:(?:, | or )\w+)*)(?: to (\w+))?")
_SETTING_OF_SYMPTOM = {
    "above the table": "first_line",
    "below the table": "last_line",
    "second header": "header_rows",
    "for a gap": "longest_gap",
}
"""For the messages that report what was done, and name no remedy."""
_OPPOSITES = {
    "time": "Split at random",
    "number": "Predict classes",
    "category": "Predict a number",
    "missing": "Keep the value",
}


@dataclass(frozen=True)
class TableNotice:
    """A message about some `columns`, or with none about the whole file."""

    text: str
    severity: Severity
    columns: tuple[str, ...] = ()
    fixes: Mapping[str, Change] = field(default_factory=dict, compare=False)
    """By the text of their buttons."""
    settings: tuple[str, ...] = ()
    """Those that can answer it, with a value that only the user knows."""


def _changes(*fixes: Fix) -> dict[str, Change]:
    return {fix.label: partial(TableChoices.with_fix, fix=fix) for fix in fixes}


def _columns_named(text: str, names: Collection[str]) -> tuple[str, ...]:
    """Find the column that a message is about. One that lists them all is about none."""
    named = re.findall(r'column "([^"]+)"', text) or _QUOTED.findall(text)
    return tuple(name for name in named if name in names)[:1]


def notice_from(text: str, severity: Severity, kind: type[ReadsTable], roles: Mapping[str, str]) -> TableNotice:
    """Find a message's columns and fixes, given each column's role. If it carries no fix, its remedy names settings."""
    columns = text.columns if isinstance(text, Notice) else _columns_named(text, roles)
    if isinstance(text, Notice) and text.fix:
        return TableNotice(text, severity, columns, _changes(text.fix))
    fixes: list[Fix] = []
    remedy = _QUOTED.sub("", text)
    settings = [name for symptom, name in _SETTING_OF_SYMPTOM.items() if symptom in remedy]
    named = [(name, value) for names, value in _REMEDY.findall(remedy) for name in re.split(", | or ", names)]
    for name, value in named:
        info = kind.declared().get(name)
        if info and value in info.choices:
            offered = [choice for choice in info.choices if re.search(rf"\b(to|or) {choice}\b", remedy)]
            fixes += [Fix(f"{info.title}: {choice.replace('_', ' ')}", {name: choice}) for choice in offered]
        elif info:
            settings.append(name)
    if columns and (column_type := re.search(r"its type to (\w+)", remedy)):
        fixes.append(type_fix(f"Read it as {column_type[1]}", columns[0], column_type[1]))
    if columns and "another type" in remedy:
        fixes.append(type_fix("Read it as categories", columns[0], "category"))
    if columns and not fixes and all(roles.get(name) == INPUT for name in columns):
        fixes.append(ignore_fix(*columns))
    return TableNotice(text, severity, columns, _changes(*fixes), tuple(dict.fromkeys(settings)))


def decision_notice(decision: Decision) -> TableNotice:
    """Say what was decided, and offer the opposite."""
    if decision.kind == "needed":
        return TableNotice(decision.message, "notice", decision.columns, _changes(ignore_fix(*decision.columns)))
    keep = "Keep it as an input" if len(decision.columns) == 1 else "Keep them as inputs"
    fixes = {_OPPOSITES.get(decision.kind, keep): partial(TableChoices.overruling, decision=decision)}
    return TableNotice(decision.message, "notice", decision.columns, fixes)


def unused_notice(name: str, why: str) -> TableNotice:
    """Say why a column is left out before any value is judged, and offer to keep it."""
    fixes = {"Keep it as an input": partial(TableChoices.with_role, columns=[name], role=INPUT)}
    return TableNotice(f'"{name}" {why}. It is left out.', "notice", (name,), fixes)


def by_column(notices: Iterable[TableNotice]) -> dict[tuple[str, ...], list[TableNotice]]:
    """Gather notices by their columns. Errors come first, and then what is about the whole file."""
    groups: dict[tuple[str, ...], list[TableNotice]] = {}
    for notice in sorted(dict.fromkeys(notices), key=lambda one: (one.severity != "error", bool(one.columns))):
        groups.setdefault(notice.columns, []).append(notice)
    return groups
