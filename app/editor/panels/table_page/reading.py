"""The strip of settings that say how the file is read."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from .....nodes.library.sources import Series
from .....nodes.runtime.tables.options import ENCODINGS
from ...state.table_setup import TableSetup
from ...widgets.controls import button
from ...widgets.layouts import column, row
from .fields import CONTROL_HEIGHT, CodesField, EntryField, FilterField, OptionField, PageField

_USUAL = ("sheet", "header_rows", "encoding", "separator", "missing", "filter")
_FURTHER = ("header", "first_line", "last_line", "quotes", "decimal", "dates", "latest_year", "longest_gap")
_OF_SOME_FORMATS = {"sheet": "sheet", "separator": "separator", "quotes": "separator", "header_rows": "header"}
"""Each applies only to files for which the reader reports the other."""
_FOUND_IF_ABSENT = {"header_rows": "1", "first_line": "1"}


class ReadingBar(QWidget):
    """The usual settings in one row, and the others in a second that opens on request or after an error."""

    def __init__(self, setup: TableSetup) -> None:
        super().__init__()
        self._setup = setup
        self.fields = {name: self._field(name) for name in (*_USUAL, *_FURTHER)}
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
        if name in ("sheet", "encoding") or info.choices:
            return OptionField(info, commit, 150 if name in _USUAL else 136)
        if name == "missing":
            field: PageField = CodesField(info, commit, "Missing-value codes", hint="such as -999")
        else:
            field = EntryField(info, commit)
        field.setFixedWidth(130 if name == "missing" else 92)
        return field

    def _toggle(self) -> None:
        self.show_further(self._further.isHidden())

    def show_further(self, shown: bool) -> None:
        """Open or close the second row."""
        self._further.setVisible(shown)
        self.more.setText("Fewer" if shown else "More")

    def reveal(self, name: str) -> None:
        """Put the focus in a setting's field."""
        if name in _FURTHER:
            self.show_further(True)
        self.fields[name].show()
        self.fields[name].editor.setFocus()

    def refresh(self) -> None:
        """Show the present choices, and what was found in the file."""
        choices, survey = self._setup.choices, self._setup.survey
        found, is_read = survey.preview.read_as, bool(survey.columns)
        sheet, encoding = self.fields["sheet"], self.fields["encoding"]
        assert isinstance(sheet, OptionField) and isinstance(encoding, OptionField)
        sheet.options = {name: name for name in survey.preview.sheets} or sheet.options
        encoding.options = {name: f"{name}: {use}" for name, use in ENCODINGS.items()}
        for name, field in self.fields.items():
            value = choices.settings.get(name)
            if value is None and name == "missing":
                value = survey.settings.get(name)
            field.show_value(value, found.get(name, _FOUND_IF_ABSENT.get(name, "") if is_read else ""))
            applies = name in choices.kind.declared()
            if name == "encoding":
                applies = not survey.preview.sheets
            elif name in _OF_SOME_FORMATS:
                applies = _OF_SOME_FORMATS[name] in found or not is_read
            if name == "sheet":
                applies = bool(sheet.options)
            field.setVisible(applies or value is not None)

    def reset(self) -> None:
        """Forget the last file's sheets, and close the second row unless one of its settings is set."""
        sheet = self.fields["sheet"]
        assert isinstance(sheet, OptionField)
        sheet.options = {}
        self.show_further(any(name in self._setup.choices.settings for name in _FURTHER))
