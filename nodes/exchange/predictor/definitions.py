"""One of our own modules, as its definitions and what each of them mentions."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class Import:
    """`import MODULE` if it has no name."""

    module: str
    name: str = ""
    alias: str = ""


@dataclass(frozen=True, eq=False)
class Definition:
    """A function, an assignment or a class; or a method, which its class does without if nothing calls it."""

    module: str
    names: tuple[str, ...]
    node: ast.stmt
    lines: range
    """Counted from 0, with the comments above it and an assignment's docstring."""
    methods: list[Definition] = field(default_factory=list)


@dataclass(frozen=True)
class Source:
    lines: list[bytes]
    """Python counts columns in bytes."""
    docstring: str
    definitions: dict[str, Definition]
    imports: dict[str, Import]


def _bound_in(scope: ast.AST) -> Iterator[str]:
    for child in ast.iter_child_nodes(scope):
        match child:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                yield name
            case ast.alias():
                yield child.asname or child.name.partition(".")[0]
            case ast.ExceptHandler(name=str(name)):
                yield name
        if not isinstance(child, _SCOPES):
            yield from _bound_in(child)


def mentions(node: ast.AST, passed_over: list[ast.AST], local: frozenset[str] = frozenset()) -> Iterator[ast.expr]:
    """Every attribute, and the names that are not local. An attribute comes before its owner."""
    match node:
        case _ if node in passed_over:
            return
        case ast.Name(id=name, ctx=ast.Load()) if name not in local:
            yield node
        case ast.Attribute():
            yield node
    inner = local | frozenset(_bound_in(node)) if isinstance(node, _SCOPES) else local
    for child in ast.iter_child_nodes(node):
        in_signature = isinstance(node, ast.FunctionDef) and child not in node.body
        yield from mentions(child, passed_over, local if in_signature else inner)


def _definition(module: str, names: tuple[str, ...], node: ast.stmt, end: int, lines: list[bytes]) -> Definition:
    start = min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) - 1
    while lines[start - 1].lstrip().startswith(b"#"):
        start -= 1
    methods = [
        _definition(module, (one.name,), one, one.end_lineno or 0, lines)
        for one in (node.body if isinstance(node, ast.ClassDef) else ())
        if isinstance(one, ast.FunctionDef) and not one.name.startswith("__")
    ]
    return Definition(module, names, node, range(start, end), methods)


@cache
def source_of(module: str) -> Source:
    spec = find_spec(module)
    assert spec is not None and spec.origin is not None, module
    lines = Path(spec.origin).read_text(encoding="utf-8").encode().splitlines(keepends=True)
    tree, definitions, imports = ast.parse(b"".join(lines)), dict[str, Definition](), dict[str, Import]()
    for node, following in zip(tree.body, [*tree.body[1:], None], strict=False):
        names: tuple[str, ...] = ()
        match node:
            case ast.Import():
                for one in node.names:
                    imports[one.asname or one.name.partition(".")[0]] = Import(one.name, alias=one.asname or "")
            case ast.ImportFrom():
                origin = resolve_name("." * node.level + (node.module or ""), spec.parent)
                imports |= {one.asname or one.name: Import(origin, one.name, one.asname or "") for one in node.names}
            case ast.FunctionDef() | ast.ClassDef():
                names = (node.name,)
            case ast.Assign() | ast.AnnAssign():
                names = tuple(_bound_in(node))
        if names:
            last = following if isinstance(following, ast.Expr) else node
            definitions |= dict.fromkeys(names, _definition(module, names, node, last.end_lineno or 0, lines))
    docstring = b"".join(lines[: tree.body[0].end_lineno]).decode() if ast.get_docstring(tree) else ""
    return Source(lines, docstring, definitions, imports)
