"""A module's import statements, in the order that isort wants."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from itertools import groupby

from .definitions import Import

_WIDTH = 88


def _section(one: Import) -> int:
    top = one.module.partition(".")[0]
    return 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2 if top else 3


def _place(one: Import) -> tuple[object, ...]:
    path = one.module.lstrip(".")
    kind = 0 if one.name.isupper() and len(one.name) > 1 else 1 if one.name[:1].isupper() else 2
    return _section(one), bool(one.name), len(path) - len(one.module), path.lower(), kind, one.name.lower()


def _statement(module: str, group: list[Import]) -> str:
    names = [f"{one.name or module} as {one.alias}" if one.alias else one.name or module for one in group]
    if not group[0].name:
        return "".join(f"import {name}\n" for name in names)
    line = f"from {module} import {', '.join(names)}"
    if len(line) <= _WIDTH:
        return f"{line}\n"
    return f"from {module} import (\n" + "".join(f"    {name},\n" for name in names) + ")\n"


def import_block(imports: Iterable[Import]) -> str:
    ordered = sorted({Import("__future__", "annotations"), *imports}, key=_place)
    return "\n".join(
        "".join(
            _statement(module, list(group))
            for (module, _), group in groupby(section, lambda one: (one.module, bool(one.name)))
        )
        for _, section in groupby(ordered, _section)
    )
