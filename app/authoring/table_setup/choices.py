"""What the user has chosen for a table, and the changes that can be made to that."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ....nodes.library.sources import ReadsTable, Series, TableNode
from ....nodes.runtime.notices import Fix
from ....nodes.runtime.tables.table import Table
from ..starters.decisions import Decision, Settings, names_in

FORECAST = "forecast"
INPUT, TARGET, FURTHER_TARGET, IGNORE = "input", "target", "+ target", "ignore"

_NAMING_COLUMNS = (IGNORE, "keep", *dict.fromkeys([*TableNode.column_roles, *Series.column_roles]), TARGET)
"""The settings that name columns. Of two that name the same, the later one says what its role is."""
_NAMING_ONE = ("weight", "group")
_BY_COLUMN = ("types", "date_formats", "missing_in", "labels")


def roles_in(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the role of each column that some settings name, by its name in lower case."""
    return {
        name.casefold(): INPUT if role == "keep" else role
        for role in _NAMING_COLUMNS
        for name in names_in(settings, role)
    }


def _without_empty(settings: Mapping[str, Any]) -> Settings:
    return {name: value for name, value in settings.items() if value not in (None, "", [], (), {})}


def _with_names(settings: Mapping[str, Any], role: str, names: Sequence[str]) -> Settings:
    return {**settings, role: "".join(names[-1:]) if role in _NAMING_ONE else list(dict.fromkeys(names))}


@dataclass(frozen=True)
class TableChoices:
    """The settings of a data node that the user has chosen. Its `task` may also be a forecast."""

    settings: Mapping[str, Any]
    is_settled: bool = False
    """Whether they are those of a graph. Nothing is then suggested, until another target is chosen."""
    decisions: tuple[Decision, ...] = ()
    """Those that settled choices follow."""
    may_embed: bool = True
    """Whether embeddings may be suggested. Not for choices that began as a graph's, whose network has its ports."""

    @property
    def kind(self) -> type[TableNode] | type[Series]:
        """The type of data node that they are for."""
        return Series if self.settings.get("task") == FORECAST else TableNode

    def changed(self, changes: Mapping[str, Any]) -> TableChoices:
        """Return the choices with other values for some settings. None or an empty value restores the default."""
        return replace(self, settings=_without_empty({**self.settings, **changes}))

    def _unsettled(self) -> TableChoices:
        """Take back what was decided for one target or task, since it need not suit another."""
        settings = self.settings
        for decision in self.decisions:
            settings = decision.revert(settings) if decision.holds_in(settings) else settings
        return TableChoices(_without_empty(settings), may_embed=self.may_embed and not self.is_settled)

    def with_setting(self, name: str, value: Any) -> TableChoices:
        """Return the choices with another value for one setting. Another sheet has columns of its own."""
        if name != "sheet":
            return self.changed({name: value})
        return self._unsettled().changed({name: value} | dict.fromkeys([*_NAMING_COLUMNS, *_BY_COLUMN, "filter"]))

    def with_entry(self, setting: str, columns: Sequence[str], value: Any) -> TableChoices:
        """Return the choices with another value for some columns, in a setting that has an entry for each."""
        return self.changed(
            {setting: _without_empty({**self.settings.get(setting, {}), **dict.fromkeys(columns, value)})}
        )

    def with_type(self, columns: Sequence[str], column_type: str) -> TableChoices:
        """Return the choices with another type for some columns. That of the target says what the task is."""
        choices = self.with_entry("types", columns, column_type)
        if column_type != "date":
            choices = choices.with_entry("date_formats", columns, None)
        if self.kind is TableNode and not set(columns).isdisjoint(names_in(self.settings, TARGET)):
            choices = choices.changed({"task": "auto"})
        return choices

    def with_role(self, columns: Sequence[str], role: str, *, alone: bool = False) -> TableChoices:
        """Return the choices with another role for some columns. With `alone`, no other column keeps that role."""
        settings, moved = dict(self.settings), {name.casefold() for name in columns}
        for other in _NAMING_COLUMNS:
            if any(name.casefold() in moved for name in names_in(settings, other)):
                left = [name for name in names_in(settings, other) if name.casefold() not in moved]
                settings = _with_names(settings, other, left)
        setting = {INPUT: "keep", FURTHER_TARGET: TARGET}.get(role, role)
        staying = [] if alone or role == TARGET else names_in(settings, setting)
        choices = replace(self, settings=_without_empty(_with_names(settings, setting, [*staying, *columns])))
        if names_in(choices.settings, TARGET) == names_in(self.settings, TARGET):
            return choices
        choices = choices._unsettled()
        if self.kind is Series or role == FURTHER_TARGET or "task" not in settings:
            return choices
        return choices.changed({"task": "auto"})

    def with_task(self, task: str) -> TableChoices:
        """Return the choices for another task. A table and a series share only the settings of reading."""
        unsettled = self._unsettled()
        settings = unsettled.settings
        if (task == FORECAST) != (self.kind is Series):
            settings = {name: value for name, value in settings.items() if name in ReadsTable.declared()}
        targets = names_in(settings, TARGET)
        types = {name: kind for name, kind in settings.get("types", {}).items() if name not in targets}
        return replace(unsettled, settings=settings).changed({"task": task, "types": types})

    def with_fix(self, fix: Fix) -> TableChoices:
        """Return the choices with a notice's fix made."""
        ignored = fix.settings.get(IGNORE)
        choices = self.with_role(ignored, IGNORE) if ignored else self
        return choices.changed(fix.changes(choices.settings))

    def overruling(self, decision: Decision) -> TableChoices:
        """Return the choices with the opposite of a decision."""
        if decision.kind in ("number", "category"):
            return self.with_task("classify" if decision.kind == "number" else "regress")
        settings = decision.revert(self.settings)
        return replace(self, settings=settings).changed({"keep": [*names_in(settings, "keep"), *decision.columns]})

    def within(self, table: Table) -> TableChoices:
        """Return the choices without the columns that a table lacks, as it does once it is read another way."""
        settings, optional = dict(self.settings), names_in(self.settings, "may_lack")
        for role in _NAMING_COLUMNS:
            present = [name for name in names_in(settings, role) if table.name_of(name) or name in optional]
            if present != names_in(settings, role):
                settings = _with_names(settings, role, present)
        for setting in _BY_COLUMN:
            settings[setting] = {name: one for name, one in settings.get(setting, {}).items() if table.name_of(name)}
        choices = replace(self, settings=_without_empty(settings))
        return choices if settings.get(TARGET) else choices._unsettled()
