"""The Evaluation tab's table of precision, recall and F1 by class."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate

from .....engine.metrics.class_scores import ClassScore
from .....nodes.runtime.wording import one_line
from ...charts.spec import fixed_percent_text
from ...widgets.lists import Index, Role, RowTable, SortedTableModel
from ...widgets.text import tooltip
from ...widgets.theme import color, font

_ROW_HEIGHT = 22


@dataclass(frozen=True)
class _Column:
    title: str
    about: str
    value: Callable[[ClassScore], Any]
    """What it is sorted by. None comes last."""
    falls_first: bool = False


_COLUMNS = (
    _Column("Class", "Click a class to list its mistakes.", lambda score: score.index),
    _Column(
        "Rows",
        "The number of samples that truly have this class (the support).",
        lambda score: score.rows,
        falls_first=True,
    ),
    _Column(
        "Precision", "Of those predicted as this class, the fraction that truly have it.", lambda score: score.precision
    ),
    _Column("Recall", "Of those that have this class, the fraction predicted as it.", lambda score: score.recall),
    _Column("F1", "The harmonic mean of precision and recall.", lambda score: score.f1),
    _Column(
        "Top error",
        "The class that this one is most often mistaken for, and how often.",
        lambda score: score.times_taken or None,
        falls_first=True,
    ),
)


_TAKEN_FOR = len(_COLUMNS) - 1
_NAME_COLUMNS = 0, _TAKEN_FOR


def _texts(score: ClassScore) -> list[str]:
    rates = score.precision, score.recall, score.f1
    shares = ["–" if rate is None else fixed_percent_text(rate) for rate in rates]
    taken = f"{score.times_taken:,} × {score.taken_for}" if score.times_taken else ""
    return [one_line(score.name), f"{score.rows:,}", *shares, one_line(taken)]


class _Model(SortedTableModel[ClassScore]):
    titles = tuple(column.title for column in _COLUMNS)
    tips = tuple(column.about for column in _COLUMNS)
    number_columns = range(1, _TAKEN_FOR)
    sorted_by: int = 0

    def sort_in(self, scores: Sequence[ClassScore]) -> None:
        value, scores = _COLUMNS[self.sorted_by].value, sorted(scores, key=lambda score: score.index)
        known = sorted((score for score in scores if value(score) is not None), key=value, reverse=self.descending)
        self.rows = known + [score for score in scores if value(score) is None]

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole:
            return self.heading(index.column(), role)
        if role == Role.ForegroundRole:
            return color("muted") if index.column() == _TAKEN_FOR else None
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        text = _texts(self.rows[index.row()])[index.column()]
        return text if role == Role.DisplayRole else tooltip(text)


class ClassTable(RowTable):
    """A sortable table of scores with a row for each class. A click on a row sends `class_chosen`."""

    class_chosen = Signal(int)

    def __init__(self) -> None:
        scores, cells = _Model(), QStyledItemDelegate()
        super().__init__("Scores by class", scores, cells, _ROW_HEIGHT)
        self._scores, self._cells = scores, cells
        self._marked: int | None = None
        self.setFont(font(12))
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setResizeContentsPrecision(200)
        for place in _NAME_COLUMNS:
            header.setSectionResizeMode(place, QHeaderView.ResizeMode.Stretch)
        header.sectionClicked.connect(self._sort)
        self.chosen.connect(self._choose_class)

    def show_scores(self, scores: Sequence[ClassScore], marked: int | None, of_pixels: bool = False) -> None:
        """List these scores. `marked` is the class whose mistakes the Samples tab lists."""
        self._marked = marked
        with self.refilling():
            first, _, *others = self._scores.titles
            self._scores.titles = first, "Pixels" if of_pixels else "Rows", *others
            self._scores.sort_in(scores)
        classes = [score.index for score in self._scores.rows]
        self.mark(classes.index(marked) if marked is not None and marked in classes else None, scroll=False)

    def needed_width(self) -> int:
        """Return the width at which no name is cut."""
        header = self.horizontalHeader()
        widths = [max(self.sizeHintForColumn(place), header.sectionSizeHint(place)) for place in range(len(_COLUMNS))]
        names = [widths[place] for place in _NAME_COLUMNS]
        return sum(widths) - sum(names) + len(names) * max(names)

    def rows(self) -> Iterator[list[object]]:
        """Yield the table in its present order, with a header and unrounded numbers."""
        yield [*(title.lower() for title in self._scores.titles[:-1]), "most often confused with", "times"]
        for score in self._scores.rows:
            shares = ("" if share is None else round(share, 7) for share in (score.precision, score.recall, score.f1))
            yield [score.name, score.rows, *shares, score.taken_for, score.times_taken]

    def _sort(self, place: int) -> None:
        """The worst come first, and a second click turns the order round."""
        model = self._scores
        model.descending = not model.descending if place == model.sorted_by else _COLUMNS[place].falls_first
        model.sorted_by = place
        self.show_scores(model.rows, self._marked, model.titles[1] == "Pixels")
        self.scrollToTop()

    def _choose_class(self, row: int) -> None:
        self._marked = self._scores.rows[row].index
        self.class_chosen.emit(self._marked)
