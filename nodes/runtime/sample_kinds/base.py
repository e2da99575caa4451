"""The interface of a sample kind."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..cards import SamplePlot
from ..input_columns import InputColumn, locate_columns
from ..new_rows.files import Readers
from ..new_rows.rows import NewRows
from ..new_rows.tables import table_samples
from ..samples import Batch
from ..schema import Field, Schema, steps_of
from ..steps import Step
from ..tables.new_table import NewTable
from ..tasks.task import Task, names_of
from .validation import row_faults

Predict = Callable[[Batch], NDArray[Any]]
"""Gives a row of predicted values for each sample of a batch."""


def _synthetic_cell(step: Step, row: int, folder: Path, random: np.random.Generator) -> str:
    if step.allows_blanks and row and random.random() < 0.15:
        return ""
    return step.synthetic_cell(random, row, folder)


@dataclass(frozen=True)
class SampleKind:
    """How a schema's rows become samples. This base class is for samples that stand alone, as rows and images do."""

    plural: ClassVar[str] = "Rows"
    """What headings call the samples."""
    verb: ClassVar[str] = "Predicts"
    """Begins a new graph's description."""
    is_one_row: ClassVar[bool] = True
    """Whether a sample is one row, so that a user can type its cells and a typical one can be made up."""
    baseline_rule: ClassVar[str] = ""
    """Takes the place of the task's, if the samples bring a baseline of their own."""
    table_type: ClassVar[type[NewTable]] = NewTable
    """Reads a file for `read_rows`."""

    schema: Schema

    # The schema

    def is_valid(self) -> bool:
        """Whether what the schema stores for this kind is in range. A file may hold any values."""
        return True

    def faults(self) -> Iterator[str]:
        """Yield a phrase for each way in which the schema's fields do not suit this kind."""
        for field in self.schema.fields:
            yield from row_faults(field, self.schema)

    @property
    def horizon(self) -> int:
        """How many steps ahead a sample is predicted. It is 0 if there are no steps."""
        return 0

    def found_settings(self) -> dict[str, int]:
        """Return the values that the data gives to the data node's settings that are left at 0."""
        images = self.schema.images
        return {"height": images.shape[0], "width": images.shape[1]} if images else {}

    def target_extras(self, target: Field) -> dict[str, tuple[int, ...]]:
        """Return the shape of each array `PORT:NAME` that a batch has with a target, by its name."""
        return {}

    def column_steps(self, fields: Sequence[Field]) -> dict[str, Step]:
        """Return the steps of some fields by the table's column that they read."""
        return {step.column: step for step in steps_of(fields)}

    # New data

    def read_rows(self, table: NewTable, fields: Sequence[Field], precision: str, readers: Readers) -> NewRows:
        """Check a new table, and make samples of it for these fields. `readers` read columns of paths."""
        return table_samples(table, self.schema, fields, precision, readers)

    def synthetic_columns(self, count: int, folder: Path, random: np.random.Generator) -> dict[str, list[str]]:
        """Make up a table of about `count` samples for checking an export. Files that it names go into `folder`."""
        steps = self.column_steps(self.schema.fields)
        return {
            name: [_synthetic_cell(step, row, folder, random) for row in range(count)] for name, step in steps.items()
        }

    def describe_columns(self, quote: Callable[[str], str]) -> dict[str, str]:
        """Say what each column of a new table holds, for the README of an export. `quote` marks up a user's text."""
        return {step.column: step.describe(quote) for step in self.schema.input_steps}

    def describe_rows(self, quote: Callable[[str], str]) -> str:
        """Say which rows a new table needs, in a paragraph that follows the columns. It is empty if any will do."""
        return ""

    # Views

    def plot(self, field: Field, encoded: NDArray[Any]) -> SamplePlot | None:
        """Say how the window draws one sample at a port. With None, it is drawn like any layer's output."""
        return field.steps[0].plot(encoded)

    def step_names(self, count: int, ports: Collection[str]) -> tuple[str, ...]:
        """Name the `count` steps of a sequence that is computed from these ports, if they are known."""
        return ()

    def input_columns(self) -> list[InputColumn]:
        """List the columns whose effect on a prediction can be measured."""
        return locate_columns(self.schema)

    def cell_text(self, column: InputColumn, sample: Batch, cells: Mapping[str, str]) -> str:
        """Put what a batch of one sample has in a column in words. `cells` are those on the sample's card."""
        return (cells[column.name].strip() or "blank") if column.name in cells else ""

    def explained(self, task: Task, target: Field, predict: Predict, sample: Batch, others: Batch) -> tuple[str, int]:
        """Choose the predicted value by which a sample is set against `others`. Returns its name and its place."""
        # Of two classes it is always the same one, so that the bars do not flip when an edit changes the decision.
        chosen = task.positive_class if task.positive_class is not None else int(predict(sample)[0].argmax())
        return names_of(target)[chosen], chosen
