"""What needs attention in a table: each notice with its columns, and the changes that answer it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from ....nodes.runtime.notices import Fix, Notice, ignore_fix
from ..starters.decisions import Decision
from .choices import INPUT, TableChoices

Change = Callable[[TableChoices], TableChoices]
Severity = Literal["error", "warning", "notice"]

_QUOTED = re.compile(r'"([^"]+)"')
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


def notice_from(text: str, severity: Severity, roles: Mapping[str, str]) -> TableNotice:
    """Offer the fixes that a message carries, given each column's role. If it has none, an input can be left out."""
    notice = text if isinstance(text, Notice) else Notice(text, _columns_named(text, roles))
    fixes = [fix for fix in (notice.fix, notice.alternative) if fix]
    if notice.columns and not fixes and all(roles.get(name) == INPUT for name in notice.columns):
        fixes.append(ignore_fix(*notice.columns))
    return TableNotice(text, severity, notice.columns, _changes(*fixes), notice.settings)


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
