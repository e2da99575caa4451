"""Lowering one node. An edit leaves most nodes as they were, and those get the very same result again."""

from __future__ import annotations

from functools import lru_cache

from ...engine.errors import GradwireError
from ...engine.graph import ShapeError
from ..declaration import IMAGE, ShapeConflict, TooSmall, WireType
from ..document import Wire
from ..runtime.schema import Schema
from .fragments import MOST_CACHED, Fragment, fragment_of, passing_on
from .frames import Learning, learning_of
from .results import LoweredNode, Problem
from .setups import Setup


def _types(wires: tuple[Wire, ...], sources: tuple[Fragment, ...]) -> tuple[WireType, ...]:
    return tuple(source.types[wire.source_port] for wire, source in zip(wires, sources, strict=True))


def fault(path: str, error: GradwireError, wires: tuple[Wire, ...]) -> Problem:
    """Turn an error from building a node into a problem on it, keeping any shape conflict."""
    return Problem(path, "error", str(error), error.conflict if isinstance(error, ShapeConflict) else None, wires)


@lru_cache(maxsize=MOST_CACHED)
def _learning(outer: Learning, path: str, setup: Setup) -> Learning:
    return learning_of(outer, path, setup.node)


@lru_cache(maxsize=MOST_CACHED)
def _fragment(
    setup: Setup,
    ports: tuple[str, ...],
    sources: tuple[Fragment, ...],
    training: bool,
    width: int | None,
    schema: Schema | None,
    frozen: bool,
) -> Fragment:
    inputs = tuple(source.types[port] for port, source in zip(ports, sources, strict=True))
    return fragment_of(setup.node, inputs, training, width, schema, frozen)


@lru_cache(maxsize=MOST_CACHED)
def lower_layer(
    path: str,
    setup: Setup,
    wires: tuple[Wire, ...],
    sources: tuple[Fragment, ...],
    outer: Learning,
    training: bool,
    width: int | None,
    schema: Schema | None,
) -> LoweredNode | Problem:
    """Lower a node, or return its problem. `sources` stand for the types on the wires, being far cheaper to hash."""
    ports, learning = tuple([wire.source_port for wire in wires]), _learning(outer, path, setup)
    try:
        fragment = _fragment(setup, ports, sources, training, width, schema, not learning.rate)
    except GradwireError as error:
        if isinstance(error, ShapeError) and [given.axes for given in _types(wires, sources)] == [IMAGE]:
            return Problem(path, "error", str(error), TooSmall(), wires)
        return fault(path, error, wires)
    return LoweredNode(path, setup.node, wires, fragment, learning)


@lru_cache(maxsize=MOST_CACHED)
def lower_passage(
    path: str, setup: Setup, wires: tuple[Wire, ...], sources: tuple[Fragment, ...], outer: Learning
) -> LoweredNode:
    """Lower a node that only passes on what its wires carry, each to the output in the same position."""
    fragment = passing_on(setup.outputs[: len(wires)], _types(wires, sources))
    return LoweredNode(path, setup.node, wires, fragment, _learning(outer, path, setup))
