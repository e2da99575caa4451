"""Recognising a source's rows: as copies of each other, and as rows that some weights have met."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...runtime.columns import Categorical, Columns, row_count
from ...runtime.image_stack import ImageStack
from ..base_source import Fitter, InputFitter, RawRows, RowSource
from ..history.row_history import RowHistory, RowMask, schemes_for
from ..history.row_keys import FILE_NAME, Column, Keys, RowKeys, count_distinct


def _kind_of(fitter: Fitter, values: Any) -> str:
    """An image is known by its pixels, so its kind says how they were made."""
    if isinstance(values, ImageStack):
        fit = fitter.options.fit if isinstance(fitter, InputFitter) and values.names else ""
        return f"image {'×'.join(map(str, values.shape))} {fit}".strip()
    if isinstance(fitter, InputFitter):
        return fitter.kind.column_type
    return "category" if isinstance(values, Categorical) else "number"


def _file_names(images: ImageStack) -> Categorical:
    """Without their endings, which change when the images are saved in another format."""
    return Categorical(images.places, [name.rpartition(".")[0] for name in images.names or ()])


class RowIdentity:
    """Hashes a source's rows, to find their copies and to look them up in a history."""

    def __init__(self, rows: RawRows, source: RowSource) -> None:
        self._share = source.validation
        by_role: dict[str, list[Column]] = {"input": [], "target": []}
        for plan in rows.plans:
            if plan.role in by_role:
                by_role[plan.role] += [(name, _kind_of(one, rows.columns[name])) for name, one in plan.fitters.items()]
        self._inputs, targets = by_role["input"], by_role["target"]
        self._columns = {*self._inputs, *targets}
        # A copy of the columns, since their spellings are unified later by what is most common in this file.
        self._keys = self._keys_over(dict(rows.columns), rows.other_column)
        are_natural = source.duplicates == "auto" and self._keys.repeats_are_natural(self._inputs, targets)
        natural = are_natural or source.duplicates == "independent"
        self._schemes = schemes_for(self._keys, self._inputs, targets, natural)
        copies = self._schemes[0].keys(self._keys)
        assert copies is not None
        self.copies: Keys = copies
        """Equal for rows that are copies of each other."""

    def _keys_over(self, columns: Columns, other_column: Callable[[str, str], Any]) -> RowKeys:
        def read(name: str, kind: str) -> Any:
            values = columns.get(name)
            if kind == FILE_NAME:
                return _file_names(values) if isinstance(values, ImageStack) and values.names else None
            return values if (name, kind) in self._columns else other_column(name, kind)

        return RowKeys(row_count(columns), read)

    @property
    def repeated(self) -> Keys | None:
        """As `copies`, or None if no row has one."""
        return self.copies if count_distinct(self.copies) < len(self.copies) else None

    def recognize(self, history: RowHistory) -> tuple[RowMask, RowMask]:
        """Mark the rows that the weights have learned, and those that they were validated on."""
        return history.recognize(self._keys, (name for name, _ in self._inputs))

    def history(self, before: RowHistory, training: RowMask, validation: RowMask, method: str) -> RowHistory:
        """Return the history after training on this split too."""
        return before.followed_by(self._keys, self._schemes, training, validation, self._share, method)
