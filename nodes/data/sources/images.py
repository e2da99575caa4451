"""Images as a source, whatever they are kept in."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Literal, cast

import numpy as np

from ....engine.errors import GradwireError
from ....engine.graph import shape_text
from ...numerals import counted
from ...runtime.columns import Columns
from ...runtime.files.class_folders import FileSet
from ...runtime.files.name_numbers import doubt_about
from ...runtime.image_stack import ImageStack
from ...runtime.images.discovery import Sets, find_image_sets
from ...runtime.images.pixel_range import match_pixel_range
from ...runtime.images.reading import as_numbers, read_arrays, read_files
from ...runtime.inputs.base import FitOptions
from ...runtime.inputs.images import Pixels
from ...runtime.schema import Schema
from ...runtime.wording import listed
from ..base_source import Preview, RawRows
from ..labelling.label_file import LabelFile, image_key
from ..labelling.overrides import LabelOverrides
from ..locations import locate
from ..readers.caching_loader import CachingImageLoader
from .files import FileSource
from .image_options import ImageOptions

ImageTask = Literal["auto", "regress"]


def _without_unlabelled(found: FileSet) -> FileSet:
    """Leave out the files that have no label before they are decoded, since they may be nearly all."""
    if not found.labels or all(found.labels):
        return found
    count = found.labels.count("")
    notice = f"Training leaves out {counted(count, 'image')} with no label yet."
    names, labels = (list(compress(values, found.labels)) for values in (found.names, found.labels))
    return replace(found, names=names, labels=labels, notices=[*found.notices, notice])


def _relabelled(sets: dict[str, FileSet], overrides: LabelOverrides) -> dict[str, FileSet]:
    """Give each part the user's labels. While no validation image can be scored, training images are held out."""
    relabelled = {part: overrides.for_files(found) for part, found in sets.items()}
    training = relabelled["training"]
    keys = {image_key(name) for found in sets.values() for name in found.names}
    if strays := [key for key in overrides.labels if key not in keys]:
        training.notices = [
            *training.notices,
            f"The labels file names {counted(len(strays), 'image')} that {overrides.path.name} does not have: "
            f"{listed(strays, 3)}.",
        ]
    if training.labels and "validation" in relabelled and not overrides.can_score(relabelled["validation"]):
        del relabelled["validation"]
    return relabelled


@dataclass(frozen=True, kw_only=True)
class ImageSource(FileSource):
    """The source of an Images node: folders of files, or arrays."""

    kind = Pixels
    unlearned_remedy = (
        'Move the images that it was not trained on to a folder "validation", and the others to a folder "train".'
    )

    task: ImageTask
    scaling: Literal["standard", "unit"]
    images: ImageOptions
    labels_path: str = ""

    @property
    def fit_options(self) -> FitOptions:
        return FitOptions(fit=self.images.fit, unit_pixels=self.scaling == "unit")

    def remedy_for_labels(self, training: object) -> str:
        if isinstance(training, FileSet):
            labelling = "Or label them in the window, and give that labels file as the setting labels_path."
            sentences = [*training.notices, doubt_about(training.names), super().remedy_for_labels(training), labelling]
            return " ".join(filter(None, sentences))
        return (
            "Keep the images and labels in one folder, such as x.npy and y.npy, or train-images-idx3 and "
            "train-labels-idx1."
        )

    def overrides(self, schema: Schema | None) -> LabelOverrides:
        """Read the labels that the user has given. `schema` is that of a trained model."""
        file = LabelFile.read(locate(self.labels_path)) if self.labels_path else LabelFile()
        known = schema.targets[0].labels if schema and schema.targets else None
        return LabelOverrides(locate(self.path), file.labels, known.classes if known else (), file.suggested)

    def load(self, preview: Preview, schema: Schema | None = None) -> RawRows:
        rows, overrides = super().load(preview, schema), self.overrides(schema)
        return replace(rows, overrides=overrides, suggested=overrides.are_suggested(rows.columns["image"], "training"))

    def look(self, preview: Preview) -> None:
        self._survey(self.read(preview, None, needs_labels=False)[0], preview)

    def read(self, preview: Preview, schema: Schema | None, *, needs_labels: bool = True) -> tuple[Columns, Sets]:
        if not self.path:
            raise GradwireError("No images are chosen. Set the path to a folder that has a folder for each class.")
        overrides = self.overrides(schema)  # First, since only the first files are watched for changes.
        sets = find_image_sets(locate(self.path))
        if "training" not in sets:
            raise GradwireError(f"{self.path} holds test images only. Add the training files.")
        found = sets["training"]
        if isinstance(found, FileSet):
            sets = _relabelled(cast(dict[str, FileSet], sets), overrides)
            found = sets["training"]
            if needs_labels and not found.labels and not found.masks:  # Said at once, since decoding may take long.
                raise self.no_labels(found)
            fitted = schema.step_for("image") if schema else None
            form = self.images.form_for([found.root / name for name in found.names], fitted)
            found = _without_unlabelled(found)
            columns, preview.skipped = read_files(found, "training", form, True, CachingImageLoader())
            stacks = [values for values in columns.values() if isinstance(values, ImageStack)]
            readable = np.all([stack.places >= 0 for stack in stacks], axis=0)
            if not readable.any():
                name, why = preview.skipped[-1]
                remedy = "Set channels to auto." if "bands" in why and not fitted else "Convert them to PNG or JPEG."
                raise GradwireError(f"No image in {self.path} can be read. For example, {name}: {why}. {remedy}")
            columns = {name: values[readable] for name, values in columns.items()}
            layout = "one folder per class" if found.labels else "images without labels"
            if found.labelled_by_names:
                layout = "labels in file names"
            if overrides.labels:
                layout = "a labels file"
            if found.masks:
                layout = "images and masks"
            preview.read_as, preview.notices = {"layout": layout, "fit": form.fit}, found.notices
        else:
            columns, preview.read_as = read_arrays(found, True, CachingImageLoader()), {"file": found.name}
            if (labels := overrides.for_array(columns.get("label"), len(columns["image"]), "training")) is not None:
                columns["label"] = labels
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
        preview.read_as |= {"size": shape_text(columns["image"].shape), "parts": ", ".join(sets)}
        if self.task == "regress" and "label" in columns:
            columns["label"] = as_numbers(columns["label"])
        return columns, sets
