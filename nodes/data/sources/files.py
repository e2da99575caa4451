"""The base of the sources whose samples come from files, with a label for each."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from ....engine.errors import GradwireError
from ...runtime.columns import Categorical, Columns
from ...runtime.files.class_folders import skipped_notices
from ...runtime.image_stack import ImageStack
from ...runtime.inputs.base import FitOptions
from ...runtime.inputs.files import FileStep
from ...runtime.inputs.numbers import ScaledNumber
from ...runtime.schema import Schema
from ...runtime.tables.summaries import ColumnInfo
from ..base_source import FieldPlan, Fitter, InputFitter, Preview, RawRows, RowSource
from ..locations import locate
from ..preprocessing import fitting


@dataclass(frozen=True, kw_only=True)
class FileSource(RowSource):
    """A source of labelled files. A subclass names their input `kind`, and defines `read`."""

    kind: ClassVar[type[FileStep]]

    path: str
    test_path: str = ""
    class_names: tuple[str, ...] = ()

    @abstractmethod
    def read(self, preview: Preview, schema: Schema | None) -> tuple[Columns, Mapping[str, object]]:
        """Read the training part, and note in the preview how it was read and what was skipped.

        Returns:
            The columns, which are the kind's `column_type` and "label", and what was found of each part.
        """

    @property
    def fit_options(self) -> FitOptions:
        """The settings that the input kind is fitted with."""
        return FitOptions()

    def remedy_for_labels(self, training: object) -> str:
        """Say how to give labels to a training part that has none."""
        return "Put them in a folder for each class, or list them with their labels in a CSV file beside them."

    def no_labels(self, training: object) -> GradwireError:
        """Return the error for a training part that has no labels."""
        where, remedy = locate(self.path), self.remedy_for_labels(training)
        return GradwireError(f"No labels were found for the {self.kind.port} in {where}. {remedy}")

    def look(self, preview: Preview) -> None:
        self._survey(self.read(preview, None)[0], preview)

    def load(self, preview: Preview, schema: Schema | None = None) -> RawRows:
        columns, sets = self.read(preview, schema)
        self._survey(columns, preview)
        path, labels = locate(self.path), columns.get("label")
        if labels is None:
            raise self.no_labels(sets["training"])
        label: Fitter = ScaledNumber.standardizing
        if isinstance(labels, Categorical) and any("|" in cell for cell in labels.labels):
            label = fitting.labels
        elif isinstance(labels, Categorical | ImageStack):
            fit_classes = fitting.mask if isinstance(labels, ImageStack) else fitting.class_index
            label = partial(fit_classes, names=self.class_names)
        plans = [
            FieldPlan(self.kind.port, "input", {self.kind.column_type: InputFitter(self.kind, self.fit_options)}),
            FieldPlan("target", "target", {"label": label}),
        ]
        rows = RawRows(columns, plans, notices=[*preview.notices, *skipped_notices(preview.skipped, path)])
        rows.validation, rows.test = (path if part in sets else None for part in ("validation", "test"))
        if self.test_path:
            rows.test, rows.test_is_chosen = locate(self.test_path), True
        return rows

    def _survey(self, columns: Columns, preview: Preview) -> None:
        name = self.kind.column_type
        stack, labels = columns[name], columns.get("label")
        preview.rows, shown = len(stack), range(min(len(stack), preview.head_rows))
        label = ColumnInfo("label", "category", len(stack), 0)
        cells: list[object] = [None] * len(shown)
        if isinstance(labels, Categorical):
            label = ColumnInfo("label", "category", int(labels.among([""]).sum()), len(labels.counts().keys() - {""}))
            cells = [cell or None for cell in labels[: len(shown)].tolist()]
        elif isinstance(labels, ImageStack):
            label, cells = ColumnInfo("label", name, 0, len(labels)), [labels.name(row) for row in shown]
        elif labels is not None:
            mean = ScaledNumber.standardizing("label", labels).mean
            label = ColumnInfo("label", "number", int(np.isnan(labels).sum()), mean=mean)
            cells = labels[: len(shown)].tolist()
        preview.columns = [ColumnInfo(name, name, 0, len(stack), shape=stack.shape), label]
        preview.head = [[stack.name(row) if stack.names else row, cell] for row, cell in zip(shown, cells, strict=True)]
