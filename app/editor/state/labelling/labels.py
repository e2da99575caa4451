"""The graph's images with their labels. Each change is saved as it is made, and can be undone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from .....engine.errors import GradwireError
from .....nodes.data import ImageSource, TableSource
from .....nodes.data.labelling.label_file import LabelFile
from .....nodes.data.sources.image_list import ImageList, image_column, list_images, list_table_images
from .....nodes.numerals import counted
from .....nodes.runtime.files.stamps import Stamp, record_stamp
from .....nodes.runtime.labels import label_indices
from .....nodes.storage.files import writing
from ....labelling.label_places import is_draft, is_in_bundle, place_for
from ..background import Background
from ..document import Document


@dataclass(frozen=True)
class _Changes:
    """Labels by image and those of them that are kept or suggested, as `LabelFile.update` takes them."""

    labels: Mapping[str, str | None]
    kept: frozenset[str] = frozenset()
    suggested: frozenset[str] = frozenset()


def image_source(document: Document) -> ImageSource | TableSource | None:
    """Return the graph's source if it has images: that of an Images node, or a table that names them."""
    source = document.source_of(document.data_node or "")
    if isinstance(source, ImageSource) or (isinstance(source, TableSource) and image_column(source)):
        return source if source.path else None
    return None


class Labels(QObject):
    """Lists the images of the graph's data node, and keeps their labels. An image goes by its row in `images`."""

    listed = Signal()
    """There are other images now, or none."""
    changed = Signal()
    informed = Signal(str)

    def __init__(self, document: Document, save_graph: Callable[[], object]) -> None:
        super().__init__(document)
        self._document, self._save_graph = document, save_graph
        self._background = Background(self)
        self.revision = 0
        """It rises with each change."""
        self._clear()
        document.replaced.connect(self._clear)

    def _clear(self) -> None:
        self.stop()
        self.data, self.error = "", ""
        """The path that the images are from, and why they could not be listed."""
        self.images, self.rows = ImageList(), dict[str, int]()
        self.of_rows: list[str] = []
        """Each image's label, which is empty if it has none."""
        self.counts = Counter[str]()
        self.classes: list[str] = []
        """In the order in which they came, so that a class keeps its key."""
        self._file = LabelFile()
        self._stamp: tuple[Path, Stamp] | None = None
        self._undo: list[_Changes] = []
        self._redo: list[_Changes] = []
        self._shown_names: dict[str, str] = {}
        self.listed.emit()

    def stop(self) -> None:
        """Give up listing the images."""
        self._background.stop()

    @property
    def is_listing(self) -> bool:
        """Whether the images are being listed."""
        return bool(self._background.pending)

    @property
    def can_undo(self) -> bool:
        """Whether there is a change to take back."""
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        """Whether there is a change to make again."""
        return bool(self._redo)

    @property
    def path(self) -> Path:
        """The file that the next label is saved in."""
        source = image_source(self._document)
        if isinstance(source, ImageSource) and source.labels_path and not is_in_bundle(Path(source.labels_path)):
            return Path(source.labels_path)
        return place_for(self._document.path, self.data)

    def name_of(self, label: str) -> str:
        """Return what is shown for a label, which differs if the data node names its numbered classes."""
        return self._shown_names.get(label, label)

    def add_class(self, text: str) -> str:
        """Return the class that some typed text means, whatever its case. One that is new is added."""
        text = " ".join(text.split())
        for names in (self.classes, list(map(self.name_of, self.classes))):
            if (place := int(label_indices([text], names)[0])) >= 0:
                return self.classes[place]
        self.classes.append(text)
        self.changed.emit()
        return text

    def load(self, images: ImageList | None) -> None:
        """Take these images, or list them on another thread. If they are the same as before, the undo history stays."""
        if (source := image_source(self._document)) is None:
            return
        if source.path != self.data:
            self._clear()
        if images:
            self._take(source, images)
        elif isinstance(source, ImageSource):
            self._background.submit("images", partial(list_images, source.path), partial(self._take, source))
        else:
            self._background.submit("images", partial(list_table_images, source), partial(self._take, source))

    def _take(self, source: ImageSource | TableSource, images: ImageList | Exception) -> None:
        is_same = isinstance(images, ImageList) and images.keys == self.images.keys and not self.error
        self.data, self.error, self._stamp = source.path, "", None
        self._shown_names = {}
        if not self.images.table:
            self._file = LabelFile()
        elif images != self.images:  # What is kept of a table's labels is in no file, and holds until they change.
            self._file, self._undo, self._redo = LabelFile(), [], []
        try:
            if isinstance(images, Exception):
                raise GradwireError(str(images))
            self.images, self.rows = images, {key: row for row, key in enumerate(images.keys)}
            if isinstance(source, ImageSource) and not images.has_masks:
                self._shown_names = {str(place): name for place, name in enumerate(source.class_names)}
                self._read(source)
        except GradwireError as error:
            self.images, self.rows, self.error, is_same = ImageList(), {}, str(error), False
        self._count()
        self.classes = [label for label in self.classes if self.counts[label]]
        (self.changed if is_same else self.listed).emit()

    def _read(self, source: ImageSource) -> None:
        """A file at the usual place is taken up again, since its graph may have gone unsaved."""
        file = self.path if self.path.exists() or not source.labels_path else Path(source.labels_path)
        if not (source.labels_path or file.exists()):
            return
        self._stamp, self._file = (file, record_stamp(file)), LabelFile.read(file)
        if file == self.path and Path(source.labels_path) != file:
            self._link(file)
            where = "" if is_draft(file) else f", in {file.name}"
            self.informed.emit(f"Found {counted(len(self._file.labels), 'label')} from before{where}.")

    def _count(self) -> None:
        given = self._file.labels
        self.of_rows = [given.get(key, own) for key, own in zip(self.images.keys, self.images.labels, strict=True)]
        self.counts = Counter(self.of_rows)
        own = sorted(set(self.images.labels), key=lambda label: (len(label) if label.isdecimal() else 99, label))
        in_use = (label for label in (*own, *given.values()) if label and self.counts[label])
        self.classes = list(dict.fromkeys([*self.classes, *in_use]))
        self.revision += 1

    def _link(self, file: Path) -> None:
        """Name the file in the graph. A saved graph with no other edits is saved again, so that it cannot lose it."""
        document, source = self._document, image_source(self._document)
        if isinstance(source, ImageSource) and Path(source.labels_path) != file:
            was_saved = document.path is not None and document.history.isClean()
            document.configure(document.data_node, {"labels_path": str(file)})
            if was_saved:
                self._save_graph()

    def follow_file(self) -> bool:
        """Take up what a spreadsheet or another window has written meanwhile. Return False if that cannot be read."""
        if not self.images or self.images.why_read_only or image_source(self._document) is None:
            return True
        path = self.path
        if not path.exists():
            # Another window on the same images takes the draft along when its graph is saved.
            is_taken = is_draft(path) and bool(self._file.labels)
            return not is_taken or self._apply(_Changes({})) is not None
        if (stamp := (path, record_stamp(path))) != self._stamp:
            try:
                self._file, self._stamp = LabelFile.read(path), stamp
            except GradwireError as error:
                self._document.refused.emit(f"The labels are unchanged. {error}")
                return False
            self._count()
            self._link(path)
            self.changed.emit()
        return True

    def is_kept(self, row: int) -> bool:
        """Return whether the user has found an image's label right, though it was listed as wrong."""
        return self._file.is_kept(self.images.keys[row])

    def is_suggested(self, row: int) -> bool:
        """Return whether an image's label is an accepted suggestion."""
        return self.images.keys[row] in self._file.suggested

    @property
    def suggested_count(self) -> int:
        """How many of the labels are accepted suggestions."""
        return len(self.rows.keys() & self._file.suggested)

    def keep(self, rows: Iterable[int]) -> bool:
        """Mark the labels of some images as right, as one undo step. Return False if that could not be saved."""
        labels = {self.images.keys[row]: self.of_rows[row] for row in rows}
        return self.follow_file() and self._do(_Changes(labels, frozenset(labels)))

    def assign(self, labels: Mapping[int, str], *, suggested: bool = False) -> bool:
        """Give images these labels as one undo step, or none with "". Return False if that could not be saved.

        They are `suggested` if the user has only accepted them.
        """
        if reason := self.images.why_read_only:
            self._document.refused.emit(reason)
            return False
        if not self.follow_file():
            return False
        changes = {
            self.images.keys[row]: label if label or self.images.labels[row] else None
            for row, label in labels.items()
            if label != self.of_rows[row] or (self.is_suggested(row) and not suggested)
        }
        marked = frozenset(changes) if suggested else self._renamed_suggestions(labels)
        return self._do(_Changes(changes, suggested=marked))

    def _renamed_suggestions(self, labels: Mapping[int, str]) -> frozenset[str]:
        """The accepted suggestions in classes that get another label as a whole, which checks none of their images."""
        moved = [row for row, label in labels.items() if label and label != self.of_rows[row]]
        sizes = Counter(self.of_rows[row] for row in moved)
        renamed = {label for label, size in sizes.items() if size == self.counts[label] and size > 1}
        return frozenset(
            self.images.keys[row] for row in moved if self.of_rows[row] in renamed and self.is_suggested(row)
        )

    def _do(self, changes: _Changes) -> bool:
        if not changes.labels:
            return True
        if (inverse := self._apply(changes)) is None:
            return False
        self._undo.append(inverse)
        self._redo.clear()
        self.changed.emit()
        return True

    def undo(self) -> list[int]:
        """Take back the last change, and return the rows that it was to."""
        return self._replay(self._undo, self._redo)

    def redo(self) -> list[int]:
        """Make the last undone change again, and return its rows."""
        return self._replay(self._redo, self._undo)

    def _replay(self, steps: list[_Changes], inverses: list[_Changes]) -> list[int]:
        if not steps or not self.follow_file() or (inverse := self._apply(steps[-1])) is None:
            return []
        steps.pop()
        inverses.append(inverse)
        while self.classes and self.classes[-1] in inverse.labels.values() and not self.counts[self.classes[-1]]:
            self.classes.pop()  # So that a mistyped label does not keep a key.
        self.changed.emit()
        return [self.rows[key] for key in inverse.labels if key in self.rows]

    def _apply(self, changes: _Changes) -> _Changes | None:
        """Save the changes and return their inverse. If they cannot be saved, nothing changes and it is None."""
        file, labels = self._file, changes.labels
        kept, suggested = frozenset(filter(file.is_kept, labels)), frozenset(labels.keys() & file.suggested)
        inverse = _Changes({key: file.labels.get(key) for key in labels}, kept, suggested)
        file.update(labels, changes.kept, changes.suggested)
        if self.images.table:
            return inverse
        path = self.path
        try:
            if is_draft(path):
                with writing(path):
                    path.parent.mkdir(parents=True, exist_ok=True)
            file.write(path)
        except GradwireError as error:
            file.update(inverse.labels, inverse.kept, inverse.suggested)
            self._document.refused.emit(f"The labels are unchanged. {error}")
            return None
        self._stamp = path, record_stamp(path)
        for key, label in labels.items():
            if (row := self.rows.get(key)) is not None:
                self.counts[self.of_rows[row]] -= 1
                self.of_rows[row] = self.images.labels[row] if label is None else label
                self.counts[self.of_rows[row]] += 1
        self.classes += [label for label in dict.fromkeys(labels.values()) if label and label not in self.classes]
        self.revision += 1
        self._link(path)
        return inverse
