"""Putting a user's labels in place of those that images have by their folders or their arrays."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.columns import Categorical
from ...runtime.file_samples import FileSamples
from ...runtime.files.class_folders import FileSet
from ...runtime.image_stack import ImageStack
from ...runtime.images.reading import as_numbers
from .label_file import array_key, image_key

_NO_CLASS = re.compile(r"_?un(labell?ed|sorted)", re.IGNORECASE)


def class_of_folder(name: str, known: Collection[str] = ()) -> str:
    """Return the label that a folder gives. One such as `unlabelled` gives none, unless a model has that class."""
    return "" if _NO_CLASS.fullmatch(name) and name not in known else name


@dataclass(frozen=True)
class LabelOverrides:
    """The labels that the user has given to the images at `path`. `classes` are those of a trained model."""

    path: Path
    labels: Mapping[str, str]
    classes: tuple[str, ...] = ()
    suggested: Collection[str] = ()
    """The images whose labels are accepted suggestions."""

    def are_suggested(self, images: ImageStack, part: str) -> NDArray[np.bool_]:
        """Mark the images of a part whose labels are accepted suggestions."""
        if not self.suggested:
            return np.zeros(len(images), bool)
        names, places = images.names, images.places.tolist()
        keys = (array_key(part, place) if names is None else image_key(names[place]) for place in places)
        return np.array([key in self.suggested for key in keys], bool)

    def can_score(self, found: FileSet) -> bool:
        """Return whether any of some relabelled files has a label that is not an accepted suggestion."""
        pairs = zip(found.names, found.labels or (), strict=False)
        return any(label and image_key(name) not in self.suggested for name, label in pairs)

    def _of_names(self, names: Sequence[str], own: Sequence[str] | None) -> list[str]:
        usable = {label: class_of_folder(label, self.classes) for label in {"", *(own or ())}}
        pairs = zip(names, own or [""] * len(names), strict=True)
        return [self.labels.get(image_key(name), usable[label]) for name, label in pairs]

    def _refuse_masks(self) -> None:
        if self.labels:
            raise GradwireError(
                f"The images in {self.path} have masks, so they cannot have labels too. Clear labels_path."
            )

    def for_files(self, found: FileSet) -> FileSet:
        """Relabel a part's files. Its `labels` are None if no file has one."""
        if found.masks:
            self._refuse_masks()
            return found
        labels = self._of_names(found.names, found.labels)
        return replace(found, labels=labels if any(labels) else None)

    def for_array(self, own: Any, count: int, part: str) -> Any:
        """Relabel the column of an array's labels, which is None if there are none."""
        keys = (array_key(part, place) for place in range(count if self.labels else 0))
        given = {place: self.labels[key] for place, key in enumerate(keys) if key in self.labels}
        if not given:
            return own
        if isinstance(own, ImageStack):
            self._refuse_masks()
        if isinstance(own, np.ndarray):
            numbers = own.copy()
            numbers[list(given)] = as_numbers(Categorical.of(given.values()))
            return numbers
        labels = [""] * count if own is None else own.tolist()
        return Categorical.of(given.get(place, label) for place, label in enumerate(labels))

    def for_samples(self, found: FileSamples, target: str, *, numeric: bool) -> FileSamples:
        """Relabel a validation or test part that has been read for a model whose target is the column `target`."""
        columns = dict(found.columns)
        images, own = next(iter(columns.values())), columns.pop(target, None)
        if images.names is None:
            labels = self.for_array(own, len(images), found.part)
        elif isinstance(own, ImageStack):
            labels = own
        else:
            cells = self._of_names(found.cells["image"], found.cells.get("label"))
            labels = Categorical.of(cells) if any(cells) else None
        if labels is not None:
            columns[target] = as_numbers(labels) if numeric else labels
        return replace(found, columns=columns)
