"""Images as a source, whatever they are kept in."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from ....engine.errors import GradwireError
from ...runtime.columns import Categorical, Columns
from ...runtime.files.class_folders import FileSet
from ...runtime.image_stack import ImageStack
from ...runtime.images.discovery import Sets, find_image_sets, skipped_notices
from ...runtime.images.pixel_range import match_pixel_range
from ...runtime.images.reading import as_numbers, read_arrays, read_files
from ...runtime.inputs.base import FitOptions
from ...runtime.inputs.images import Pixels
from ...runtime.inputs.numbers import Number
from ...runtime.schema import Schema
from ...runtime.tables.summaries import ColumnInfo
from ..base_source import FieldPlan, Fitter, InputFitter, Preview, RawRows, RowSource
from ..locations import locate
from ..preprocessing import fitting
from ..readers.caching_loader import CachingImageLoader
from .image_options import ImageOptions

ImageTask = Literal["auto", "regress"]


@dataclass(frozen=True, kw_only=True)
class ImageSource(RowSource):
    """The source of an Images node: folders of files, or arrays."""

    path: str
    test_path: str
    task: ImageTask
    scaling: Literal["standard", "unit"]
    class_names: tuple[str, ...]
    images: ImageOptions

    def _read(self, preview: Preview, schema: Schema | None) -> tuple[Columns, Sets]:
        if not self.path:
            raise GradwireError("No images are chosen. Set the path to a folder that has a folder for each class.")
        sets = find_image_sets(locate(self.path))
        if "training" not in sets:
            raise GradwireError(f"{self.path} holds test images only. Add the training files.")
        found = sets["training"]
        if isinstance(found, FileSet):
            fitted = schema.step_for("image") if schema else None
            form = self.images.form_for([found.root / name for name in found.names], fitted)
            columns, preview.skipped = read_files(found, "training", form, True, CachingImageLoader())
            stacks = [values for values in columns.values() if isinstance(values, ImageStack)]
            readable = np.all([stack.places >= 0 for stack in stacks], axis=0)
            if not readable.any():
                name, why = preview.skipped[-1]
                raise GradwireError(
                    f"No image in {self.path} can be read. Of {name}, {why}. Convert them to PNG or JPEG."
                )
            columns = {name: values[readable] for name, values in columns.items()}
            layout = "a folder a class" if found.labels else "images without labels"
            if found.masks:
                layout = "images and masks"
            preview.read_as, preview.notices = {"layout": layout, "fit": form.fit}, found.notices
        else:
            columns, preview.read_as = read_arrays(found, True, CachingImageLoader()), {"file": found.name}
            wanted, shape = (self.images.height, self.images.width), columns["image"].shape
            if any(side and side != own for side, own in zip(wanted, shape, strict=False)):
                preview.notices = [
                    f"Arrays keep their size, {shape[0]}×{shape[1]}. Change it with Upsample or Adaptive pool."
                ]
            known = schema.step_for("image") if schema else None
            # The range that is fitted to whole numbers goes by their type, so only floats can take another.
            if isinstance(known, Pixels) and known.white <= 255 and columns["image"].pixels.dtype.kind == "f":
                columns["image"], rescaled = match_pixel_range(known, columns["image"], Path(self.path).name)
                preview.notices = [*preview.notices, *rescaled]
        preview.read_as |= {"size": "×".join(map(str, columns["image"].shape)), "parts": ", ".join(sets)}
        if self.task == "regress" and "label" in columns:
            columns["label"] = as_numbers(columns["label"])
        _survey(columns, preview)
        return columns, sets

    def look(self, preview: Preview) -> None:
        self._read(preview, None)

    def load(self, preview: Preview, schema: Schema | None = None) -> RawRows:
        columns, sets = self._read(preview, schema)
        path, labels = locate(self.path), columns.get("label")
        if labels is None:
            remedy = (
                "Put them in a folder for each class, or list them with their labels in a CSV file beside them."
                if isinstance(sets["training"], FileSet)
                else "Keep a pair in one folder, such as x.npy and y.npy, or train-images-idx3 and train-labels-idx1."
            )
            raise GradwireError(f"No labels were found for the images in {path}. {remedy}")
        label: Fitter = Number.standardizing
        if isinstance(labels, Categorical) and any("|" in cell for cell in labels.labels):
            label = fitting.labels
        elif isinstance(labels, Categorical | ImageStack):
            fit_classes = fitting.mask if isinstance(labels, ImageStack) else fitting.class_index
            label = partial(fit_classes, names=self.class_names)
        options = FitOptions(fit=self.images.fit, unit_pixels=self.scaling == "unit")
        plans = [
            FieldPlan("images", "input", {"image": InputFitter(Pixels, options)}),
            FieldPlan("target", "target", {"label": label}),
        ]
        rows = RawRows(columns, plans, notices=[*preview.notices, *skipped_notices(preview.skipped, path)])
        rows.validation, rows.test = (path if part in sets else None for part in ("validation", "test"))
        if self.test_path:
            rows.test, rows.test_is_chosen = locate(self.test_path), True
        return rows


def _survey(columns: Columns, preview: Preview) -> None:
    images, labels = columns["image"], columns.get("label")
    preview.rows, shown = len(images), range(min(len(images), preview.head_rows))
    label = ColumnInfo("label", "category", len(images), 0)
    cells: list[object] = [None] * len(shown)
    if isinstance(labels, Categorical):
        label = ColumnInfo("label", "category", int(labels.among([""]).sum()), len(labels.counts().keys() - {""}))
        cells = [cell or None for cell in labels[: len(shown)].tolist()]
    elif isinstance(labels, ImageStack):
        label, cells = ColumnInfo("label", "image", 0, len(labels)), [labels.name(row) for row in shown]
    elif labels is not None:
        mean = Number.standardizing("label", labels).mean
        label = ColumnInfo("label", "number", int(np.isnan(labels).sum()), mean=mean)
        cells = labels[: len(shown)].tolist()
    preview.columns = [ColumnInfo("image", "image", 0, len(images), shape=images.shape), label]
    preview.head = [[images.name(row) if images.names else row, cell] for row, cell in zip(shown, cells, strict=True)]
