"""Copying some of our definitions, and all that they need, into a package that stands alone.

So the predictor reads, encodes and computes with the very code that the editor does, and carries only what it uses.
"""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from .definitions import Definition, Import, mentions, source_of
from .imports import import_block

TOP = __name__.removesuffix(".nodes.exchange.predictor.gathering")
REFERENCE = f"{TOP}.engine.backends.reference"
KERNELS_FILE = "kernels"

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "PIL"}
_STAND_INS = {
    f"{TOP}.{ours}": f"{__package__}.stand_ins.{ours.rpartition('.')[2]}"
    for ours in (
        "engine.backends.reference.registry",
        "nodes.data.schema",
        "nodes.data.images.array_copies",
        "nodes.data.images.cache",
        "nodes.data.tables.cells",
        "nodes.data.tables.delimited",
        "nodes.data.tables.typed_files",
    )
}
_ORIGINALS = {stand_in: ours for ours, stand_in in _STAND_INS.items()}
_PACKAGES = {"tables": "Reading tables.", "series": "Cutting series into windows.", "images": "Reading images."}
_KERNELS_DOCSTRING = '"""The operations that the network is made of. Images have their channels last."""\n'


def _file_of(module: str) -> str:
    """The dotted name in the copy. The kernels share one file, so that another network has the same files."""
    module = _ORIGINALS.get(module, module)
    if module.startswith((REFERENCE, f"{TOP}.engine.graph")):
        return KERNELS_FILE
    *_, package, name = module.split(".")
    return f"{package}.{name}" if package in _PACKAGES else name


def _resolve(module: str, name: str) -> Definition | Import | str | None:
    """What a name means in a module: one of our definitions, a library's import, one of our modules, or a built-in."""
    for place in (_STAND_INS.get(module), module):
        if place and (found := source_of(place).definitions.get(name)):
            return found
    one = source_of(module).imports.get(name)
    if one is None or not one.module.startswith(f"{TOP}."):
        return one
    return (one.module != module and _resolve(one.module, one.name)) or f"{one.module}.{one.name}"


def _relative(file: str, other: str) -> str:
    """How one file of the copy names another file, or a package."""
    package = file.rpartition(".")[0]
    if package and other.partition(".")[0] == package:
        return f".{other.partition('.')[2]}"
    return "." * (1 + bool(package)) + other


@dataclass
class _Needs:
    definitions: list[Definition] = field(default_factory=list)
    imports: set[Import] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    edits: list[tuple[ast.expr, str]] = field(default_factory=list)


def _without_op_classes(node: ast.stmt) -> list[tuple[ast.expr, str]]:
    """In the copy, a kernel is called by name, and its `op` is whatever settings it is given."""
    if not isinstance(node, ast.FunctionDef):
        return []
    hints = [(arg.annotation, "Any") for arg in node.args.args if arg.arg == "op" and arg.annotation]
    return [*hints, *((one, "kernel") for one in node.decorator_list if ast.unparse(one).startswith("kernel("))]


@cache
def _needs(definition: Definition) -> _Needs:
    module, file = definition.module, _file_of(definition.module)
    needs = _Needs(edits=_without_op_classes(definition.node) if module.startswith(REFERENCE) else [])
    passed_over: list[ast.AST] = [*(method.node for method in definition.methods), *(node for node, _ in needs.edits)]
    found = [*mentions(definition.node, passed_over), *(ast.Name(text) for _, text in needs.edits)]
    owners = {node.value: node for node in found if isinstance(node, ast.Attribute)}
    needs.attributes = {node.attr for node in owners.values()}
    for node in found:
        meant = _resolve(module, node.id) if isinstance(node, ast.Name) else None
        through_module = isinstance(meant, str)
        if isinstance(meant, str):
            meant = _resolve(meant, owners[node].attr)
        if isinstance(meant, Import):
            if meant.module.partition(".")[0] not in _LIBRARIES:
                raise ImportError(f"{module}.{definition.names[0]} needs {meant.module}, and so needs a stand-in.")
            needs.imports.add(meant)
        elif isinstance(meant, Definition):
            needs.definitions.append(meant)
            home = _file_of(meant.module)
            if through_module and home == file:
                needs.edits.append((owners[node], owners[node].attr))
            elif through_module:
                package, _, name = home.rpartition(".")
                needs.imports.add(Import(_relative(file, package), name))
            elif home != file:
                needs.imports.add(Import(_relative(file, home), ast.unparse(node)))
    return needs


def _reached(roots: list[Definition], attributes: set[str]) -> dict[Definition, None]:
    """With each class, those of its methods whose name is used anywhere."""
    reached: dict[Definition, None] = {}
    while roots:
        while roots:
            if (one := roots.pop()) not in reached:
                reached[one] = None
                roots += _needs(one).definitions
                attributes |= _needs(one).attributes
        methods = (method for one in reached for method in one.methods)
        roots = [method for method in methods if method.names[0] in attributes and method not in reached]
    return reached


def _text(definition: Definition, reached: dict[Definition, None]) -> str:
    source = source_of(definition.module).lines
    lines = {number: source[number] for number in definition.lines}
    edits = [edit for one in (definition, *definition.methods) if one in reached for edit in _needs(one).edits]
    for node, text in sorted(edits, key=lambda edit: (edit[0].lineno, edit[0].col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or 0) - 1
        joined = lines[first][: node.col_offset] + text.encode() + lines[last][node.end_col_offset :]
        lines |= dict.fromkeys(range(first, last + 1), b"") | {first: joined}
    for method in definition.methods:
        if method not in reached:
            start = method.lines.start - (not source[method.lines.start - 1].strip())
            lines |= dict.fromkeys(range(start, method.lines.stop), b"")
    # Whoever lints the copy may not have our rules switched on, or may have more.
    text = re.sub(r"(# noqa: \w+(, \w+)*)", r"\1, RUF100", b"".join(lines.values()).decode())
    return re.sub(r"except Exception( as \w+)?:", r"\g<0>  # noqa: BLE001, RUF100", text)


def _position(definition: Definition) -> tuple[object, ...]:
    """A stand-in takes the place of what it replaces, and its helpers go first, as does what kernels are built on."""
    module = _ORIGINALS.get(definition.module, definition.module)
    original = source_of(module).definitions.get(definition.names[0])
    is_kernel = module.startswith(REFERENCE) and module not in _STAND_INS
    return is_kernel, ".ops." in module, module, original.lines.start if original else -1, definition.lines.start


def _module_text(file: str, definitions: list[Definition], reached: dict[Definition, None]) -> str:
    names = [name for one in definitions for name in one.names]
    if len(set(names)) < len(names):
        raise ImportError(f"Two modules that are copied to {file}.py both define {max(names, key=names.count)}.")
    module = _ORIGINALS.get(definitions[0].module, definitions[0].module)
    docstring = _KERNELS_DOCSTRING if file == KERNELS_FILE else source_of(_STAND_INS.get(module, module)).docstring
    kept = [part for one in definitions for part in (one, *one.methods) if part in reached]
    text = f"{docstring}\n{import_block(one for part in kept for one in _needs(part).imports)}"
    for before, one in pairwise([None, *definitions]):
        apart = any(part and isinstance(part.node, ast.FunctionDef | ast.ClassDef) for part in (before, one))
        text += ("\n\n" if apart else "" if before else "\n") + _text(one or definitions[0], reached)
    return text


def gather(wanted: Iterable[tuple[str, str]], methods: Iterable[str] = ()) -> dict[str, str]:
    """By path, the files that define these pairs of a module and a name. `methods` are called from outside them."""
    roots = [found for module, name in wanted if isinstance(found := _resolve(module, name), Definition)]
    reached, files = _reached(roots, set(methods)), dict[str, list[Definition]]()
    for one in sorted((one for one in reached if one.node.col_offset == 0), key=_position):
        files.setdefault(_file_of(one.module), []).append(one)
    texts = {f"{file.replace('.', '/')}.py": _module_text(file, found, reached) for file, found in files.items()}
    packages = {file.partition(".")[0] for file in files if "." in file}
    return texts | {f"{package}/__init__.py": f'"""{_PACKAGES[package]}"""\n' for package in packages}
