"""Making sense of a folder of files from their names alone: its parts and its classes."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ...storage.file_names import escape_undecodable
from ..wording import listed
from .part_names import parts_of, without_part


@dataclass(frozen=True)
class FoundFile:
    """A file, and those of the folders above it that have not been explained yet."""

    name: str
    folders: tuple[str, ...]

    @property
    def stem(self) -> str:
        """The file's name without its folders and its ending."""
        return self.name.rpartition("/")[2].rpartition(".")[0]


@dataclass
class FileSet:
    """The files of one part, with a label or a mask for each. Names are relative to `root`."""

    root: Path
    names: list[str]
    labels: list[str] | None = None
    masks: list[str] | None = None
    skipped: list[tuple[str, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    labelled_by_names: bool = False
    """Whether the labels come from the files' names, and not from their folders."""


def _without_wrappers(files: list[FoundFile]) -> list[FoundFile]:
    """Skip the folders that hold everything, as unpacking an archive leaves them."""
    depth = len(os.path.commonprefix([file.folders for file in files]))  # noqa: RUF071  Of tuples, not of strings.
    return [FoundFile(file.name, file.folders[depth:]) for file in files] if depth else files


def _by_part(
    files: list[FoundFile], skipped: list[tuple[str, str]], names_role: Callable[[str], bool]
) -> dict[str, list[FoundFile]]:
    for depth in (0, 1):
        # A class may be called "train", so it takes a second part to make it a split.
        named = parts_of({file.folders[depth] for file in files if file.folders[depth:]})
        if "training" in named.values() and len(set(named.values()) - {None}) > 1:
            parts: dict[str, list[FoundFile]] = {}
            for file in files:
                if file.folders[depth:] and (part := named[file.folders[depth]]):
                    rest = " ".join(without_part(file.folders[depth]))
                    kind = (rest,) if names_role(rest) else ()
                    folders = file.folders[:depth] + kind + file.folders[depth + 1 :]
                    parts.setdefault(part, []).append(FoundFile(file.name, folders))
                else:
                    skipped.append((file.name, "it is in no training, validation or test folder"))
            return parts
    return {"training": files}


def _classed(root: Path, files: list[FoundFile], known: set[str]) -> FileSet:
    """A file's class is the first folder above it or, in a further part, one that the training part has too."""
    labels = [
        next((name for name in before.folders[::-1] if name in known), next(iter(after.folders), ""))
        for before, after in zip(files, _without_wrappers(files), strict=True)
    ]
    found = FileSet(root, [file.name for file in files], labels if any(labels) else None)
    inner: dict[str, set[str]] = {}
    for label, file in zip(labels, _without_wrappers(files), strict=True):
        inner.setdefault(label, set()).update(file.folders[1:2])
    shared = set.intersection(*inner.values()) if len(inner) > 1 else set()
    if len(shared) > 1 and not known:
        found.notices.append(
            f"The classes are taken to be {listed(sorted(inner), 4)}, though each has the folders "
            f"{listed(sorted(shared), 4)}. "
            "If those are the classes, rename the top-level folders to train, val and test, or merge them."
        )
    return found


def sort_into_sets(
    root: Path,
    names: list[str],
    classes: tuple[str, ...] = (),
    pair: Callable[[Path, list[FoundFile]], FileSet | None] = lambda root, files: None,
    names_role: Callable[[str], bool] = lambda folder: False,
) -> dict[str, FileSet]:
    """Sort a folder's files into parts, and label each by its folder. Without parts, all are training data.

    Args:
        root: The folder.
        names: Its files, of which there is at least one.
        classes: Those of a trained model.
        pair: Pairs a part's files with their masks. Where it gives None, the folders are classes.
        names_role: Whether the rest of a part's name says what it holds, as "masks" does in `train_masks`.
    """
    files = [FoundFile(name, tuple(escape_undecodable(name).split("/")[:-1])) for name in names]
    skipped: list[tuple[str, str]] = []
    parts = _by_part(_without_wrappers(files), skipped, names_role)
    if len(parts) == 1:
        parts["training"] = [FoundFile(file.name, (escape_undecodable(root.name), *file.folders)) for file in files]
    sets: dict[str, FileSet] = {}
    for part in sorted(parts, key=("training", "validation", "test").index):
        known = {*classes, *(sets["training"].labels or () if sets else ())}
        sets[part] = pair(root, _without_wrappers(parts[part])) or _classed(root, parts[part], known)
    sets["training"].skipped[:0] = skipped
    return sets


def skipped_notices(skipped: list[tuple[str, str]], where: Path) -> list[str]:
    """Summarise skipped files, given by name and reason, in a notice for each of the first reasons."""
    files: dict[str, list[str]] = {}
    for name, why in skipped:
        files.setdefault(why, []).append(name)
    notices = [f"Skipped in {where.name}, {listed(names, 3)}: {why}." for why, names in files.items()]
    return (
        notices if len(notices) <= 5 else [*notices[:5], f"More was skipped in {where.name}; `gradwire data` lists it."]
    )
