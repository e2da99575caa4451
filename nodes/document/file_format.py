"""The `.gradwire` file. In memory data paths are absolute; in a file they are relative to it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal

import pydantic

from ...engine.errors import GradwireError
from ..data import NAMED_PREFIXES
from ..declaration import Registry, Settings, TrainingSettings
from ..storage.atomic import write_atomically
from ..storage.file_names import real_path
from ..storage.limits import MAX_BLOCKS, MAX_GRAPH_BYTES, MAX_NODES
from ..storage.size_checks import megabytes, read_at_most
from ..storage.strict_json import parse_json
from .blocks import ExposedSetting
from .edits import AddNode, DefineBlock
from .graph import Annotation, Block, Graph, GraphRegistry, InvalidEdit, Node, Wire
from .migrations import MIGRATIONS

FORMAT = 2

DATA_SUFFIXES = (".csv", ".tsv", ".data", ".xlsx", ".xls", ".ods", ".parquet", ".jsonl", ".arff", ".gz")

_Coordinate = Annotated[int, pydantic.Field(ge=-(10**7), le=10**7)] | Annotated[float, pydantic.Field(ge=-1e7, le=1e7)]


_Position = tuple[_Coordinate, _Coordinate]
_POINTS = pydantic.TypeAdapter(tuple[_Position, ...])


class _AnnotationData(pydantic.BaseModel, extra="forbid"):
    id: str
    kind: Literal["note", "frame"]
    text: str
    position: _Position
    size: _Position
    color: str = ""


class _NodeData(pydantic.BaseModel, extra="allow"):
    id: str
    type: str
    settings: dict[str, Any] = {}
    position: _Position = (0, 0)


class _WireData(pydantic.BaseModel, extra="allow"):
    source: str
    source_port: str
    target: str
    target_port: str
    points: Any = ()


class _BlockData(pydantic.BaseModel, extra="allow"):
    name: str
    title: str
    description: str = ""
    settings: list[ExposedSetting] = []
    nodes: list[_NodeData]
    wires: list[_WireData] = []
    notes: Any = []


class _GraphData(pydantic.BaseModel, extra="allow"):
    format: int
    description: str = ""
    nodes: list[_NodeData]
    wires: list[_WireData] = []
    blocks: Any = []
    notes: Any = []
    training: dict[str, Any] = {}


def _map_paths(
    kind: type[Settings] | None, settings: Mapping[str, Any], change: Callable[[str], str]
) -> dict[str, Any]:
    paths = kind.path_settings() if kind else []
    mapped = dict(sorted(settings.items()))
    for name, value in mapped.items():
        if name in paths and isinstance(value, str) and value and not value.startswith(NAMED_PREFIXES):
            mapped[name] = change(value)
    return mapped


def _relative(path: str, folder: Path | None) -> str:
    try:
        return path if folder is None else PurePath(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # On another drive.
        return path


def _contents(graph: Graph, change: Callable[[str], str]) -> dict[str, Any]:
    nodes = [
        {
            "id": node.id,
            "type": node.type,
            "settings": _map_paths(graph.registry.get(node.type), node.settings, change),
            "position": list(node.position),
            **node.extra,
            **({"label": node.label} if node.label else {}),
            **({"collapsed": True} if node.collapsed else {}),
            **({"automatic": sorted(node.automatic)} if node.automatic else {}),
        }
        for node in graph.nodes.values()
    ]
    wires = [
        {**vars(wire), **graph.wire_extra.get(wire, {})}
        | ({"points": list(map(list, graph.points[wire]))} if wire in graph.points else {})
        for wire in graph.wires
    ]
    return {"nodes": nodes, "wires": wires}


def _notes(graph: Graph) -> Any:
    known = [
        vars(one) | {"position": list(one.position), "size": list(one.size)}
        for _, one in sorted(graph.annotations.items())
    ]
    return known + graph.notes if isinstance(graph.notes, list) else known or graph.notes


def graph_to_data(graph: Graph, folder: Path | None = None) -> dict[str, Any]:
    """Return a graph as JSON data. With a `folder`, data paths are relative to it."""
    return data_with_paths(graph, lambda path: _relative(path, folder))


def data_with_paths(graph: Graph, change: Callable[[str], str]) -> dict[str, Any]:
    """Return a graph as JSON data, with `change` applied to every path in its settings."""
    blocks = [
        {"name": name, "title": block.title, "description": block.description}
        | {"settings": [vars(exposed).copy() for exposed in block.settings], **_contents(block.body, change)}
        | ({"notes": notes} if (notes := _notes(block.body)) else {})
        | dict(block.extra)
        for name, block in sorted(graph.registry.blocks.items())
    ]
    others = graph.other_blocks
    return {
        "format": FORMAT,
        "description": graph.description,
        **_contents(graph, change),
        "blocks": blocks + others if isinstance(others, list) else blocks or others,
        "notes": _notes(graph),
        "training": _map_paths(TrainingSettings, graph.training, change),
        **graph.extra,
    }


def graph_text(graph: Graph, folder: Path | None = None) -> str:
    """Return a graph's file as text. Each node, wire and training setting has one line, so that diffs stay small."""

    def compact(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    def spread(value: Any, depth: int) -> str:
        """The graph, its blocks and their lists take a line for each item."""
        is_graph = isinstance(value, dict) and isinstance(value.get("wires"), list) and "nodes" in value
        if not value or not isinstance(value, list | dict) or not (depth % 2 or is_graph):
            return compact(value)
        inside, brackets = "  " * (depth + 1), "[]" if isinstance(value, list) else "{}"
        named = value.items() if isinstance(value, dict) else ((None, item) for item in value)
        lines = [inside + ("" if key is None else f"{compact(key)}: ") + spread(item, depth + 1) for key, item in named]
        return brackets[0] + "\n" + ",\n".join(lines) + "\n" + "  " * depth + brackets[1]

    return spread(graph_to_data(graph, folder), 0) + "\n"


def _read_notes(graph: Graph, entries: Any) -> None:
    if not isinstance(entries, list):
        graph.notes = entries
        return
    for entry in entries:
        try:
            found = Annotation(**dict(_AnnotationData.model_validate(entry)))
        except pydantic.ValidationError:
            found = None
        if found and found.id not in graph.annotations and min(found.size) > 0:
            graph.annotations[found.id] = found
        else:
            graph.notes.append(entry)


def _with_automatic(node: Node) -> Node:
    """Take the names of the automatic settings out of a node's unknown keys, if they are a list of names."""
    names = node.extra.get("automatic")
    if not names or not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        return node
    extra = {key: value for key, value in node.extra.items() if key != "automatic"}
    return replace(node, extra=extra, automatic=frozenset(names))


def _fill(graph: Graph, parsed: _GraphData | _BlockData, folder: Path) -> Graph:
    for node in parsed.nodes:
        settings = _map_paths(
            graph.registry.get(node.type), node.settings, lambda path: os.path.normpath(folder / path)
        )
        extra = dict(node.model_extra or {})
        label = extra.pop("label") if extra.get("label") and isinstance(extra["label"], str) else ""
        collapsed = extra.get("collapsed") is True and extra.pop("collapsed")
        read = Node(node.id, node.type, settings, node.position, extra, label=label, collapsed=collapsed)
        graph.apply(AddNode(_with_automatic(read)))
    for wire in parsed.wires:
        try:
            points = _POINTS.validate_python(wire.points)
        except pydantic.ValidationError:
            points = ()
        ends = Wire(wire.source, wire.source_port, wire.target, wire.target_port)
        graph.link(ends, points)
        if wire.model_extra:
            graph.wire_extra[ends] = wire.model_extra
    _read_notes(graph, parsed.notes)
    if stuck := graph.nodes.keys() - graph.ordered():
        raise ValueError(f"its wires form a loop at or before {min(stuck)}")
    return graph


def _read_blocks(graph: Graph, entries: Any, folder: Path) -> None:
    if not isinstance(entries, list):
        graph.other_blocks = entries
        return
    for entry in entries:
        try:
            found = _BlockData.model_validate(entry)
        except pydantic.ValidationError:
            graph.other_blocks.append(entry)
            continue
        if found.name in graph.registry.blocks:
            raise ValueError(f'it has two blocks named "{found.name}"')
        body = _fill(Graph(graph.registry), found, folder)
        block = Block(found.name, found.title, body, tuple(found.settings), found.description, found.model_extra or {})
        graph.apply(DefineBlock(found.name, block))


class NewerFormat(GradwireError):
    """Raised for a file that a later release has written."""


def check_format(data: Any, newest: int, path: object) -> int:
    """Return a file's format number. Raises ValueError if it has none, and NewerFormat if it is above `newest`."""
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError('it has no "format" number')
    if version > newest:
        raise NewerFormat(
            f"{path} has format {version}, but this Gradwire reads up to format {newest}. Install a newer Gradwire."
        )
    return version


def _require_counts(data: dict[str, Any], path: Path | None) -> None:
    """Edits hold these limits too, but would come upon them only after long work."""
    for key, most in (("nodes", MAX_NODES), ("blocks", MAX_BLOCKS)):
        entries = data.get(key)
        if isinstance(entries, list) and len(entries) > most:
            raise GradwireError(
                f"{path or 'The graph'} has {len(entries):,} {key}, but a graph may have at most {most:,}. "
                "Put recurring layers in a block, and repeat it."
            )


def graph_from_data(data: Any, registry: Registry, path: Path | None = None) -> Graph:
    """Build a graph from the JSON data of the file at `path`.

    Raises ValueError with a phrase that says what is wrong.
    """
    for version in range(check_format(data, FORMAT, path), FORMAT):
        data = MIGRATIONS[version](data)
    _require_counts(data, path)
    try:
        parsed = _GraphData.model_validate(data)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(part) for part in fault["loc"][:3])
        problem = "missing" if fault["type"] == "missing" else "of the wrong type"
        raise ValueError(f'"{place}" is {problem}') from None
    folder = folder_of(path) if path else Path.cwd()
    graph = Graph(registry.base if isinstance(registry, GraphRegistry) else registry)
    graph.description = parsed.description
    graph.training = _map_paths(TrainingSettings, parsed.training, lambda path: os.path.normpath(folder / path))
    graph.extra = parsed.model_extra or {}
    try:
        _read_blocks(graph, parsed.blocks, folder)
        return _fill(graph, parsed, folder)
    except InvalidEdit as refusal:
        raise ValueError(str(refusal)[0].lower() + str(refusal)[1:].split(". ")[0].rstrip(".")) from None


def folder_of(path: Path) -> Path:
    """Return the folder that a file's relative paths start from."""
    return real_path(path).parent


def load_graph(path: Path, registry: Registry) -> Graph:
    """Read a `.gradwire` file. Raises GradwireError if it is not a valid graph."""
    content = read_at_most(path, MAX_GRAPH_BYTES, "a graph")
    try:
        return graph_from_data(parse_json(content.decode("utf-8-sig")), registry, path)
    except ValueError as error:
        if path.suffix.lower() in DATA_SUFFIXES:
            raise GradwireError(
                f"{path} is data, not a graph. Choose it as the file of a Table or Images node."
            ) from None
        why = "it is not UTF-8 text" if isinstance(error, UnicodeDecodeError) else error
        raise GradwireError(
            f"{path} is not a valid graph: {why}. Choose a .gradwire file, or restore this one from a copy."
        ) from None


def save_graph(graph: Graph, path: Path) -> None:
    """Write a `.gradwire` file atomically."""
    content = graph_text(graph, folder_of(path)).encode(errors="backslashreplace")
    if len(content) > MAX_GRAPH_BYTES:
        raise GradwireError(
            f"{path} was not saved, since a graph of over {megabytes(MAX_GRAPH_BYTES)} cannot be opened again. "
            "Shorten its notes, or put recurring layers in a block."
        )
    write_atomically(path, content)
