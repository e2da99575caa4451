"""The input kinds, one a file: `numbers`, `categories`, `text`, `dates`, `images` and `series`.

A kind is the class of its fitted record. It recognises its cells, is fitted and extended, encodes, checks and plots its
values, and gives its starter's layers. `base` has that interface, and `files` extends it for kinds whose samples are
files. `category_index` is a category for an Embedding. `ngrams` is text as a bag of n-grams, and `subwords` as a
pretrained tokenizer cuts it. `tensors` are the inputs of an imported network, and `outliers` finds the numbers to leave
out of a fit.

A module adds kinds by listing them in its `KINDS`. Each also needs an ONNX form, and a test fails without one.
"""

import pkgutil
from importlib import import_module

from .base import InputStep
from .files import FileStep

# Users see the column types in the order of their modules.
_MODULES = ["numbers", "categories", "category_index", "text", "dates", "images"]
_MODULES += [module.name for module in pkgutil.iter_modules(__path__) if module.name not in _MODULES]

INPUT_KINDS: list[type[InputStep]] = [
    kind for name in _MODULES for kind in getattr(import_module(f".{name}", __name__), "KINDS", ())
]

COLUMN_KINDS: dict[str, type[InputStep]] = {}
"""The kinds that a table's column can have, by the name of its type. Of several with one type, the first counts."""
for _kind in INPUT_KINDS:
    COLUMN_KINDS.setdefault(_kind.type_name(), _kind)

OWN_PORTS = {name: kind.port for name, kind in COLUMN_KINDS.items() if kind.port}
"""For each type whose columns do not share the port "features", the name of their port."""

FILE_KINDS = {name: kind for name, kind in COLUMN_KINDS.items() if issubclass(kind, FileStep)}
"""The kinds whose samples are files, by the name of their type."""


def kind_of_file(name: str) -> type[FileStep] | None:
    """Return the kind of which a file holds one sample, going by its name."""
    return next((kind for kind in FILE_KINDS.values() if kind.is_file(name)), None)
