"""A form for the settings of one node or several, or for the training settings, made from their declaration."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from ....nodes.data import DataReport
from ....nodes.declaration import DataNode, SettingInfo, Settings
from ....nodes.document import UNSET
from ....nodes.lowering.results import LoweredNode
from ....nodes.runtime.sample_kinds.registry import sample_kind
from ...authoring.sample_data import SampleData, samples_for
from ..state.document import Document
from ..widgets.collapsible import CollapsibleSection, SectionStates
from ..widgets.controls import button, label, set_role
from ..widgets.layouts import Part, column, row
from ..widgets.scrubber import STEPPING_KINDS, Scrubber, can_step, stepped
from ..widgets.text import tooltip
from ..widgets.timers import delay_timer
from .fields import FIELDS, NamesField, PathField, SettingField, TextField
from .form_targets import Changes, FormTargets, shared_settings
from .sweep_marks import SweepMarks

_FIELD_WIDTH, _RESET_WIDTH, _LINE_HEIGHT = 138, 16, 28
_FEW = 16
"""Below this, each step of a whole number matters, and so takes a longer drag."""


def _found(report: DataReport | None) -> dict[str, int]:
    """Return the values that the data gives to a data node's settings that are left at 0."""
    return sample_kind(report.schema).found_settings() if report and report.schema else {}


def _kept_width(node: LoweredNode | None) -> dict[str, int]:
    """Return the width of a layer whose size is left at 0, and which so keeps its input's."""
    shape = next((wire.shape for wire in node.outputs.values()), ()) if node else ()
    return {name: shape[-1] for name in ("units", "filters") if node and shape and getattr(node.settings, name, 1) == 0}


class SettingsForm(QWidget):
    """A field for each setting, with a reset button, scrubbing of numbers, and marks for a sweep."""

    scrub_ended = Signal()

    def __init__(
        self,
        document: Document,
        node: str | None,
        kind: type[Settings],
        sections: Sequence[str] = (),
        *,
        others: Sequence[type[Settings]] = (),
        folds: SectionStates | None = None,
        may_preview: Callable[[], bool] = lambda: False,
    ) -> None:
        """Make the fields.

        Args:
            document: The open graph.
            node: The path of the node to edit, or None for the training settings.
            kind: The declaration of the settings.
            sections: The sections to show. By default, all are shown.
            others: The types of further selected nodes. Only settings that all of them have are shown.
            folds: Where to keep which sections are open. Without it, sections do not collapse.
            may_preview: Whether shapes and costs may follow a number while it is being dragged.
        """
        super().__init__()
        self._document, self._may_preview = document, may_preview
        self._targets = FormTargets(document, [node])
        self.fields: dict[str, SettingField] = {}
        self.titles: dict[str, QLabel] = {}
        self.resets: dict[str, QPushButton] = {}
        self.folds: dict[str, CollapsibleSection] = {}
        self.has_changes = False
        """Whether any setting is not at its default."""
        self.scrubbing: str | None = None
        self._starts: dict[str | None, Any] = {}
        self._scrubbed: Changes = {}
        self._timer = delay_timer(self, self._preview, 30)
        self.varying = SweepMarks(self, document, lambda: None if self.paths[1:] else self.paths[0] or "training")
        infos = [info for info in shared_settings([kind, *others]) if info.kind in FIELDS]
        infos = [info for wanted in sections for info in infos if info.section == wanted] or infos
        parts: list[Part] = []
        for section, members in groupby(infos, key=lambda info: info.section):
            body = self._make_lines(list(members))
            if section and folds is not None:
                parts.append(self.folds.setdefault(section, CollapsibleSection(section, body, folds)))
            else:
                parts += [label(section, "section"), 7, body] if section else [body, 10]
        path = self.fields.get("path")
        if isinstance(path, PathField) and issubclass(kind, DataNode) and not others and samples_for(kind.name):
            path.add_sample_menu(samples_for(kind.name), self._use_sample)
        self._forget = button("Remove unknown settings", self._remove_unknown)
        column(self, *parts, self._forget).setContentsMargins(0, 4, 0, 0)
        self.set_paths([node])

    def _make_lines(self, infos: list[SettingInfo]) -> QWidget:
        body = QWidget()
        grid = QGridLayout(body)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(6)
        grid.setHorizontalSpacing(2)
        grid.setColumnStretch(0, 1)
        for place, info in enumerate(infos):
            name = info.name
            field = self.fields[name] = FIELDS[info.kind](info, partial(self._commit, name))
            title = self.titles[name] = label(info.title, wrap=True)
            reset = self.resets[name] = button("↺", partial(self._reset, name), "flat", f"Reset {info.title}")
            reset.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            reset.setStyleSheet("padding: 0; font-size: 13px;")
            reset.setFixedSize(_RESET_WIDTH, _LINE_HEIGHT)
            field.setFixedWidth(_FIELD_WIDTH)
            field.editor.setAccessibleName(info.title)
            field.editor.setAccessibleDescription(info.help)
            field.leave_on_escape()
            title.setMinimumHeight(max(_LINE_HEIGHT, title.fontMetrics().size(0, "two\nlines").height()))
            for part in (field, title):
                part.setToolTip(tooltip(info.help))
            if isinstance(field, TextField) and info.kind in STEPPING_KINDS:
                Scrubber(self, name, title, field.editor)
            line = row(None, title, reset, grow=title)
            grid.addLayout(line, 2 * place, 0, Qt.AlignmentFlag.AlignTop)
            grid.addWidget(field, 2 * place, 1, Qt.AlignmentFlag.AlignTop)
            self.varying.add(name, grid, 2 * place + 1, title, field)
        return body

    @property
    def paths(self) -> tuple[str | None, ...]:
        """The paths of the nodes that the form edits, or (None,) for the training settings."""
        return self._targets.paths

    def set_paths(self, paths: Sequence[str | None]) -> None:
        """Edit other nodes of the same types, which is far quicker than making a new form."""
        self.end_scrub(keep=False)
        self._targets = FormTargets(self._document, paths)
        for field in self.fields.values():
            field.revert()
        self.refresh()
        for fold in self.folds.values():
            fold.arrange(open_by_default=bool(fold.heading.note))

    def focus_first(self) -> bool:
        """Focus the first visible field, and return whether there is one."""
        for field in self.fields.values():
            if field.editor.isVisibleTo(self) and field.editor.isEnabled():
                field.editor.setFocus(Qt.FocusReason.TabFocusReason)
                return True
        return False

    def _change(self, changes: Changes, text: str = "") -> None:
        self._targets.change(changes, text)
        self.refresh()

    def _commit(self, name: str, value: Any) -> None:
        self._change({node: {name: value} for node in self._targets.read()})

    def _use_sample(self, sample: SampleData) -> None:
        changes = {node: sample.changes_from(one.raw) for node, one in self._targets.read().items()}
        self._change(changes, f"use the sample {sample.title}")

    def reset_all(self) -> None:
        """Restore every setting's default, as one undo step."""
        self._reset(*self.fields)

    def _reset(self, *names: str) -> None:
        for name in names:
            self.fields[name].revert()
        what = names[0].replace("_", " ") if len(names) == 1 else "settings"
        self._change({node: dict.fromkeys(names, UNSET) for node in self._targets.read()}, f"reset {what}")

    def _remove_unknown(self) -> None:
        changes = {node: dict.fromkeys(one.unknown, UNSET) for node, one in self._targets.read().items()}
        self._change(changes, "remove unknown settings")

    def begin_scrub(self, name: str) -> float:
        """Start dragging a setting. Return how many pixels make a step, or 0 if its value is not a number."""
        starts = {node: one.values[name] for node, one in self._targets.read().items()}
        if not starts or not all(map(can_step, starts.values())):
            return 0
        self.scrubbing, self._starts, self._scrubbed = name, starts, {}
        first = next(iter(starts.values()))
        return 4 if self.fields[name].info.kind == "number" or (isinstance(first, int) and first >= _FEW) else 12

    def scrub(self, steps: int) -> None:
        """Show each node's value moved by `steps` from where it began."""
        if name := self.scrubbing:
            parsed = self._targets.read()
            values = {node: stepped(one.declared[name], self._starts[node], steps) for node, one in parsed.items()}
            starts = {node: list(one) if isinstance(one, tuple) else one for node, one in self._starts.items()}
            self._scrubbed = {node: {name: value} for node, value in values.items() if value != starts[node]}
            self.fields[name].show_values(list(values.values()), "changed")
            if not self._timer.isActive():
                self._timer.start()

    def _preview(self) -> None:
        if self.scrubbing and self._may_preview():
            self._targets.preview(self._scrubbed)

    def end_scrub(self, keep: bool) -> None:
        """Apply the dragged values as one undo step or, without `keep`, restore the old ones."""
        if self.scrubbing:
            self.scrubbing = None
            self._change(self._scrubbed if keep else {})
            self.scrub_ended.emit()

    def refresh(self) -> None:
        """Show the document's present values."""
        if self.scrubbing or not (parsed := list(dict.fromkeys(self._targets.read().values()))):
            return
        (path, *others), changed = self._targets.paths, Counter[str]()
        single, document = path if path and not others else "", self._document
        report = document.report_of(single) if single else None
        found = _found(report) | _kept_width(document.analysis.nodes.get(single))
        for name, field in self.fields.items():
            differs = any(one.is_changed(name) for one in parsed)
            faulty = any(name in one.faulty for one in parsed)
            role = "changed" if differs else ""
            field.show_values([one.values[name] for one in parsed], "faulty" if faulty else role)
            if name in found and not differs and isinstance(field, TextField):
                field.show_found(found[name])
            set_role(self.titles[name], "strong" if differs else "muted")
            self.resets[name].setVisible(differs)
            if differs:
                changed[field.info.section] += 1
            if isinstance(field, NamesField) and (report or others):
                field.set_choices([column.name for column in report.preview.columns] if report else ())
        for section, fold in self.folds.items():
            fold.set_note(f"{changed[section]} changed" if changed[section] else "")
        self.varying.refresh()
        self.has_changes = bool(changed)
        self._forget.setVisible(any(one.unknown for one in parsed))
