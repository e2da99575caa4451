"""The gallery's tabs: which images each has, in which order, and what Enter would make of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum

from ....labelling.suggestions import Suggestion, Suggestions
from ...state.labelling.labels import Labels


class Tab(Enum):
    """The tabs, by their titles."""

    ALL = "All"
    UNLABELLED = "Unlabelled"
    SUGGESTED = "Suggested"
    WRONG = "Probably wrong"


class Origin(Enum):
    """Where the labels that are shown come from, by the filter's texts."""

    ANY = "Own or accepted"
    OWN = "Your own"
    ACCEPTED = "Accepted"


@dataclass
class Shelf:
    """The images of a tab as they were when it was opened, so that nothing moves or changes under the user's hands."""

    labels: Labels
    tab: Tab = Tab.ALL
    rows: list[int] = field(default_factory=list)
    suggestions: Suggestions | None = None

    def suggestion(self, row: int) -> Suggestion | None:
        """Return what is suggested for an image, unless the user has settled it. Only one tab doubts labels."""
        key, label = self.labels.images.keys[row], self.labels.of_rows[row]
        if self.suggestions is None:
            return None
        if not label:
            return self.suggestions.new.get(key)
        is_open = self.tab is Tab.WRONG and self.suggestions.doubted.get(key) == label
        return self.suggestions.wrong[key] if is_open and not self.labels.is_kept(row) else None


def fill_shelf(
    labels: Labels, tab: Tab, suggestions: Suggestions | None, only: str | None = None, origin: Origin = Origin.ANY
) -> Shelf:
    """Gather a tab's images. With `only`, they have that label or, if they have none, that suggestion."""
    shelf = Shelf(labels, tab, [], suggestions)
    if tab is Tab.ALL:
        rows = list(range(len(labels.images)))
    elif tab is Tab.UNLABELLED:
        rows = [row for row, label in enumerate(labels.of_rows) if not label]
    elif suggestions:
        keys = suggestions.new if tab is Tab.SUGGESTED else suggestions.wrong
        rows = [labels.rows[key] for key in keys if key in labels.rows]
        rows = [row for row in rows if shelf.suggestion(row)]
    else:
        rows = []
    if origin is not Origin.ANY:
        rows = [row for row in rows if labels.of_rows[row] and labels.is_suggested(row) == (origin is Origin.ACCEPTED)]

    def class_of(row: int) -> str:
        suggestion = None if labels.of_rows[row] or tab is Tab.ALL else shelf.suggestion(row)
        return suggestion.label if suggestion else labels.of_rows[row]

    shelf.rows = rows if only is None else [row for row in rows if class_of(row) == only]
    return shelf
