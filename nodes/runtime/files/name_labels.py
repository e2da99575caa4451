"""Labels in the names of files, as in `cat.12.jpg` or `0012_great_dane.png`."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping

from ...storage.file_names import escape_undecodable
from ..labels import case_counts
from ..wording import listed
from .class_folders import FileSet
from .name_numbers import label_place, numbers_at
from .part_names import part_named

_COVERED = 0.9
"""The fraction of the files that must have a label in common with another file."""
_SAMPLED = 1000
_WORD = re.compile(r"[^\s._\-()\[\],;+#@~=]+")
_NUMBERED_WORD = re.compile(r"(\D{3,})\d+")
_NO_LABELS = frozenset(
    """img image images imag imgp cimg mvimg mg dsc dscn dscf dsci pxl dji gopr sam pano burst hdr pic pict picture
    photo foto bild screenshot screen shot capture scan frame tile file sample untitled copy edited whatsapp wa signal
    snapchat received fb win at am pm jpg jpeg png rf""".split()  # noqa: SIM905
)
"""What cameras, phones and programs call their files."""

_CAMERA_MODES = re.compile(
    r"(?P<pixel>PXL_\d{8}_\d{9}(?:~\d+)?)(?:\.[A-Z]+(?:_[A-Z]+)*(?:-\d+)?(?![a-z]))+"
    r"|(?P<other>\d{8}_\d{6,9})(?:[-._](?:MP|PORTRAIT|BOKEH|BURST\d*|COVER|HDR|EFFECTS|COLLAGE)(?![A-Za-z]))+"
)
"""A phone notes how it took a photo after the time. Elsewhere in a name, such a word may be a label."""

_Rule = Callable[[list[re.Match[str]]], list[re.Match[str]]]
"""Chooses among the words of a name those that are its label."""
_RULES: tuple[_Rule, ...] = (lambda words: words, lambda words: words[:1], lambda words: words[-1:])


def _words(name: str) -> list[re.Match[str]]:
    """Find the words of a file's name that could be a label: all but numbers, ids and what cameras write."""
    name = unicodedata.normalize("NFC", escape_undecodable(name))  # Macs store accents apart from their letters.
    stem, words = name.rpartition("/")[2].rpartition(".")[0], []
    stem = _CAMERA_MODES.sub(r"\g<pixel>\g<other>", stem)
    for found in _WORD.finditer(stem):
        numbered = _NUMBERED_WORD.fullmatch(stem, *found.span())
        word = _WORD.match(stem, *numbered.span(1)) if numbered else found
        if word and not any(map(str.isdigit, word[0])) and word[0].casefold() not in _NO_LABELS:
            words.append(word)
    # "train" is a class in train_1.jpg, and not in train_cat_1.jpg.
    return [word for word in words if not part_named(word[0])] or words


def _label(words: list[re.Match[str]]) -> str:
    """Join words with the marks that stand before them in the name."""
    return "".join(word.string[word.start() - 1 : word.end()] if place else word[0] for place, word in enumerate(words))


def _are_classes(labels: list[str]) -> bool:
    counts = Counter(filter(None, labels))
    shared = {label: count for label, count in counts.items() if count > 1}
    if all(map(part_named, shared)):
        return False
    differ = len({label.casefold() for label in shared}) > 1 or case_counts(shared)
    return differ and sum(shared.values()) >= _COVERED * len(labels)


def _labels_in(names: list[str], known: Collection[str]) -> list[str] | None:
    """Return a label for each name, or None if the names hold none. `known` are the classes of other data."""
    sample = names[:: 1 + len(names) // _SAMPLED]
    if not known and sum(1 for name in sample if _words(name)) < len(sample) / 2:  # Quick for a large camera roll.
        return None
    words = list(map(_words, names))
    choices = [[_label(rule(one)) for one in words] for rule in _RULES]
    if not known:
        return next(filter(_are_classes, choices), None)
    folded = {label.casefold() for label in known}
    labels = max(choices, key=lambda choice: sum(label.casefold() in folded for label in choice))
    if not any(label.casefold() in folded for label in labels):
        return None
    return labels if _are_classes(labels) else [label if label.casefold() in folded else "" for label in labels]


def label_by_names(sets: Mapping[str, FileSet], classes: tuple[str, ...]) -> None:
    """Label the sets that have no labels by their files' names, if those hold any. `classes` are a trained model's."""
    known, number_place = set(classes), None
    for part, found in sets.items():
        if found.labels or found.masks or (part != "training" and not known):
            continue
        labels = _labels_in(found.names, known)
        if not labels and number_place is None:
            number_place = label_place(found.names)
        if not labels and number_place is not None:
            numbers = numbers_at(found.names, number_place)
            labels = numbers if not known or not known.isdisjoint(numbers) else None
        if labels:
            found.labels, found.labelled_by_names = labels, True
            known.update(filter(None, labels))
            found.notices.append(
                f"The classes are taken from the file names: {listed(sorted(set(labels) - {''}), 4)}. "
                "To use other classes, put the images in a folder for each class, or list their labels in a CSV file."
            )
