"""The strip of settings that say how the file is read."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from .....nodes.library.sources import Series
from .....nodes.runtime.tables.options import ENCODINGS
from ....authoring.starters.decisions import names_in
from ...state.table_setup import TableSetup
from ...widgets.controls import button
from ...widgets.layouts import column, row
from .fields import CONTROL_HEIGHT, CodesField, EntryField, FilterField, OptionField, PageField

_USUAL = ("sheet", "header_rows", "encoding", "separator", "missing", "filter")
_FURTHER = ("first_line", "last_line", "quotes", "decimal", "dates", "latest_year", "longest_gap")
_OF_SOME_FORMATS = {"encoding": "encoding", "separator": "separator", "quotes": "separator", "header_rows": "header"}
"""Each applies only to files for which the reader reports the other."""
_NO_HEADER, _HEADER_ROWS = "none", ("1", "2", "3", "4", "5")


class ReadingBar(QWidget):
    """The usual settings in one row, and the others in a second that opens on request or after an error."""

    def __init__(self, setup: TableSetup) -> None:
        super().__init__()
        self._setup = setup
        self.fields = {name: self._field(name) for name in (*_USUAL, *_FURTHER)}
        self._sheets: list[str] = []
        """They are kept while a sheet cannot be read, so that another can be chosen."""
        self.more = button("More", self._toggle, tip="Show the other settings for reading the file")
        self.more.setFixedSize(68, CONTROL_HEIGHT)
        self._further = QWidget()
        row(self._further, *(self.fields[name] for name in _FURTHER), None, spacing=10)
        self._further.hide()
        ends = column(None, None, self.more)
        usual = row(None, *(self.fields[name] for name in _USUAL), ends, spacing=10, grow=self.fields["filter"])
        ends.setStretch(0, 0)
        column(self, usual, self._further, spacing=8)

    def _field(self, name: str) -> PageField:
        info, commit = Series.declared()[name], partial(self._setup.set_setting, name)
        if name == "filter":
            return FilterField(info, commit, "Only rows where", hint="such as: age >= 18; city is not blank")
        if name == "header_rows":
            header = OptionField(info, self._set_header, 110)
            header.options = {value: value for value in (_NO_HEADER, *_HEADER_ROWS)}
            return header
        if name == "encoding":
            encoding = OptionField(info, commit, 150)
            encoding.options = {one: f"{one}: {use}" for one, use in ENCODINGS.items()}
            return encoding
        if name == "sheet" or info.choices:
            return OptionField(info, commit, 150 if name in _USUAL else 136)
        if name == "missing":
            field: PageField = CodesField(info, commit, "Missing-value codes", hint="such as -999")
        else:
            field = EntryField(info, commit)
        field.setMaximumWidth(130 if name == "missing" else 92)
        return field

    def _set_header(self, rows: str) -> None:
        """One field stands for two settings: whether there is a header, and how many rows it has."""
        changes: dict[str, object] = {"header": None, "header_rows": None}
        if rows == _NO_HEADER:
            changes["header"] = "no"
        elif rows:
            changes = {"header": "yes", "header_rows": int(rows)}
        self._setup.set_settings(changes)

    def _values(self) -> tuple[dict[str, object], dict[str, str]]:
        """Return what is set and what was found, by the name of its field."""
        survey, chosen = self._setup.survey, dict(self._setup.choices.settings)
        found = ({"header_rows": "1", "first_line": "1"} if survey.columns else {}) | survey.preview.read_as
        if codes := names_in(survey.settings, "missing"):
            found["missing"] = ", ".join(map(str, codes))
        if found.get("header") == "no":
            found["header_rows"] = _NO_HEADER
        if chosen.get("header") == "no":
            chosen["header_rows"] = _NO_HEADER
        elif chosen.get("header_rows"):
            chosen["header_rows"] = str(chosen["header_rows"])
        return chosen, found

    def _applies(self, name: str) -> bool:
        survey = self._setup.survey
        if name == "sheet":
            return bool(self._sheets)
        if name in _OF_SOME_FORMATS and survey.columns:
            return _OF_SOME_FORMATS[name] in survey.preview.read_as
        return name in self._setup.choices.kind.declared()

    def _toggle(self) -> None:
        self.show_further(self._further.isHidden())

    def show_further(self, shown: bool) -> None:
        """Open or close the second row."""
        self._further.setVisible(shown)
        self.more.setText("Fewer" if shown else "More")

    def reveal(self, name: str) -> None:
        """Bring a setting's field into view."""
        if name in _FURTHER:
            self.show_further(True)
        self.fields[name].show()

    def refresh(self) -> None:
        """Show the present choices, and what was found in the file."""
        sheet, self._sheets = self.fields["sheet"], self._setup.survey.preview.sheets or self._sheets
        assert isinstance(sheet, OptionField)
        sheet.options = {name: name for name in self._sheets}
        chosen, found = self._values()
        for name, field in self.fields.items():
            field.show_value(chosen.get(name), found.get(name, ""))
            field.setVisible(name in chosen or self._applies(name))

    def reset(self) -> None:
        """Forget the last file's sheets, and close the second row unless one of its settings is set."""
        self._sheets = []
        self.show_further(any(name in self._setup.choices.settings for name in _FURTHER))
