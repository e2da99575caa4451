"""Reading a table as the user has chosen, and suggesting all that is still open. It takes two steps, both slow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....nodes.data import DataReport, Preview, SeriesSource, TableSource, describe
from ....nodes.data.checks.dependence import ColumnValues
from ....nodes.data.readers.sheets import sheet_names
from ....nodes.library.sources import TableNode
from ....nodes.runtime.columns import EMBEDDING
from ....nodes.runtime.notices import message_of
from ....nodes.runtime.progress import Cancelled
from ....nodes.runtime.tables.summaries import ColumnInfo
from ....nodes.runtime.tables.table import Table
from ....nodes.storage.files import open_data
from ..starters.decisions import Decision, Settings, names_in
from ..starters.roles import Suggestion, suggest_settings, with_inputs
from .choices import FORECAST, IGNORE, INPUT, TARGET, TableChoices, roles_in
from .notices import TableNotice, decision_notice, notice_from, unused_notice
from .relations import relations_to

_RAW_BYTES, _RAW_LINES = 2**16, 200
_COMPARED_TYPES = ("number", "category", "date")


@dataclass(frozen=True, eq=False)
class SurveyedColumn:
    """A column's summary, with all its values."""

    info: ColumnInfo
    values: ColumnValues
    relation: float | None = None
    """How closely it goes with the target, from 0 to 1, if that can be told."""
    is_embedded: bool = False

    @property
    def type(self) -> str:
        """The type as the user chooses it. That in `info` is the one as which it is read."""
        return EMBEDDING if self.is_embedded else self.info.type


@dataclass(frozen=True, eq=False)
class TableSurvey:
    """What is known of a table under some `choices`. With an `error`, the rest is filled in as far as reading got."""

    choices: TableChoices
    settings: Settings
    """The data node's, with the suggestions."""
    error: str = ""
    columns: Sequence[SurveyedColumn] = ()
    lines: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    """The line of the file that each row is on."""
    raw_lines: Sequence[str] = ()
    """The start of a text file that could not be read as a table."""
    preview: Preview = field(default_factory=Preview)
    decisions: Sequence[Decision] = ()
    likely_targets: Sequence[str] = ()
    """If the target is a guess: it, and then the other candidates."""
    unused: Mapping[str, str] = field(default_factory=dict)
    """The columns that are left out whatever the target, each with the reason."""
    report: DataReport | None = None
    """It is there once the survey is checked."""

    @property
    def may_be_series(self) -> bool:
        """Whether the table has dates, and a number to predict, and is not forecast yet."""
        types = {column.info.name: column.info.type for column in self.columns}
        targets = {types.get(name) for name in names_in(self.settings, TARGET)}
        return self.choices.kind is TableNode and targets == {"number"} and "date" in types.values()

    def notices(self) -> list[TableNotice]:
        """List the error, the decisions and the warnings, each with its columns and fixes."""
        named = roles_in(self.settings)
        roles = {column.info.name: named.get(column.info.name.casefold(), INPUT) for column in self.columns}
        found = [notice_from(self.error, "error", roles)] if self.error else []
        found += map(decision_notice, self.decisions)
        found += [unused_notice(name, why) for name, why in self.unused.items()]
        warnings = self.report.notices if self.report and self.report.schema else self.preview.notices
        return found + [notice_from(text, "warning", roles) for text in warnings]


def _node_settings(choices: TableChoices) -> Settings:
    """Whether a table needs its port for features is decided anew, since the roles may have changed."""
    settings = {name: value for name, value in choices.settings.items() if name != "features"}
    if settings.get("task") in ("auto", FORECAST):
        del settings["task"]
    return settings


def _raw_lines(path: Path) -> list[str]:
    with open_data(path) as file:
        start = file.read(_RAW_BYTES)
    return [] if b"\0" in start else start.decode(errors="replace").splitlines()[:_RAW_LINES]


def _suggest(choices: TableChoices, table: Table) -> Suggestion:
    kind, settings = choices.kind, _node_settings(choices)
    if not choices.is_settled:
        return suggest_settings(
            settings, lambda chosen: kind.parse(chosen).source(), embeds=choices.may_embed, table=table
        )
    source = kind.parse(settings).source()
    ports = with_inputs(source, table) if isinstance(source, TableSource) else {}
    return Suggestion(settings | ports, [one for one in choices.decisions if one.holds_in(settings)])


def _columns(table: Table, source: TableSource | SeriesSource) -> list[SurveyedColumn]:
    """Summarise all columns. One that cannot be read as its type is shown as it is written."""
    types: dict[str, Any] = source.implied_types | dict(source.types)
    if isinstance(source, TableSource) and source.task == "classify":
        types |= dict.fromkeys(source.targets, "category")
    values: dict[str, ColumnValues] = {}
    faulty = []
    for name in table.cells:
        try:
            values[name] = table.values(name, table.type_of(name, types))
        except Cancelled:
            raise
        except GradwireError:
            values[name] = table.values(name, "category")
            faulty.append(name)
    embedded = {table.name_of(name) for name, kind in source.types if kind == EMBEDDING}
    infos = table.columns(types, faulty)
    return [SurveyedColumn(info, values[info.name], is_embedded=info.name in embedded) for info in infos]


def _with_relations(columns: list[SurveyedColumn], target: str | None) -> list[SurveyedColumn]:
    compared = {column.info.name: column.values for column in columns if column.info.type in _COMPARED_TYPES}
    if target is None or target not in compared:
        return columns
    relations = relations_to(compared.pop(target), compared)
    return [replace(column, relation=relations.get(column.info.name)) for column in columns]


def _unused(choices: TableChoices, suggestion: Suggestion, table: Table) -> dict[str, str]:
    decided = (name for decision in suggestion.decisions for name in decision.columns)
    unused = {*names_in(suggestion.settings, IGNORE)} - {*names_in(choices.settings, IGNORE), *decided}
    reasons = {}
    for name in (name for name in table.cells if name in unused):
        if name in table.facts.no_inputs:
            reasons[name] = "is an index or a note, as the file says"
        elif table.type_of(name, {}) == "text":
            reasons[name] = "is text, and mostly blank"
        else:
            reasons[name] = "looks like an id, since it differs from row to row"
    return reasons


def _survey_of(choices: TableChoices, table: Table) -> TableSurvey:
    error = ""
    try:
        suggestion = _suggest(choices, table)
    except Cancelled:
        raise
    except GradwireError as refusal:
        suggestion, error = Suggestion(_node_settings(choices)), message_of(refusal)
    source = choices.kind.parse_leniently(suggestion.settings).source()
    if source.reading != choices.kind.parse_leniently(_node_settings(choices)).source().reading:
        table = source.table()  # A suggestion, such as a code for blanks, has changed what the cells mean.
    columns = _with_relations(_columns(table, source), next(map(table.name_of, source.targets), None))
    preview = Preview(
        len(table.lines), read_as=table.summary(), sheets=list(table.facts.sheets), notices=table.remarks()
    )
    return TableSurvey(
        choices,
        suggestion.settings,
        error,
        columns,
        table.lines,
        preview=preview,
        decisions=suggestion.decisions,
        likely_targets=suggestion.likely_targets,
        unused=_unused(choices, suggestion, table),
    )


def _as_forecast(survey: TableSurvey, table: Table) -> TableSurvey | None:
    """Forecast a table of nothing but a date and a number, unless a task is chosen or its times are no series."""
    if "task" in survey.choices.settings or len(survey.columns) != 2 or not survey.may_be_series:
        return None
    forecast = check_survey(_survey_of(survey.choices.with_task(FORECAST), table))
    return None if forecast.error else forecast


def survey_table(choices: TableChoices) -> TableSurvey:
    """Read a table, and complete the choices. What goes wrong is in the result, and is not raised."""
    settings = _node_settings(choices)
    source = choices.kind.parse_leniently(settings).source()
    try:
        table = source.table()
        survey = _survey_of(choices.within(table), table)
        return _as_forecast(survey, table) or survey
    except Cancelled:
        raise
    except GradwireError as error:
        raw_lines, preview = [], Preview()
        with suppress(GradwireError):
            file = source.parts()["training"]
            raw_lines, preview.sheets = _raw_lines(file), sheet_names(file)
        return TableSurvey(choices, settings, message_of(error), raw_lines=raw_lines, preview=preview)


def check_survey(survey: TableSurvey) -> TableSurvey:
    """Split and encode a surveyed table as training would, which finds the remaining errors and warnings."""
    if survey.error or survey.report:
        return survey
    report = describe(survey.choices.kind.parse(survey.settings).source())
    read_as = survey.preview.read_as | report.preview.read_as
    return replace(survey, report=report, error=report.error, preview=replace(survey.preview, read_as=read_as))
