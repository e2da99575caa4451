"""Lowering one node. An edit leaves most nodes as they were, and those get the very same result again."""

from __future__ import annotations

from functools import lru_cache

from ...engine.errors import GradwireError
from ...engine.graph import ShapeError
from ..declaration import IMAGE, ImageTooSmall, ShapeConflict, WireType
from ..document import Wire
from ..runtime.schema import Schema
from .configs import NodeConfig
from .ensembles import mean_fragment
from .fragments import CACHE_SIZE, Fragment, fragment_of, identity_fragment
from .inlining import LearningOptions, learning_of
from .results import LoweredNode, Problem


def _types(wires: tuple[Wire, ...], sources: tuple[Fragment, ...]) -> tuple[WireType, ...]:
    return tuple(source.types[wire.source_port] for wire, source in zip(wires, sources, strict=True))


def problem_from(path: str, error: GradwireError, wires: tuple[Wire, ...]) -> Problem:
    """Turn an error from building a node into a problem on it, keeping any shape conflict."""
    return Problem(path, "error", str(error), error.conflict if isinstance(error, ShapeConflict) else None, wires)


@lru_cache(maxsize=CACHE_SIZE)
def _learning(outer: LearningOptions, path: str, config: NodeConfig) -> LearningOptions:
    return learning_of(outer, path, config.node)


@lru_cache(maxsize=CACHE_SIZE)
def _fragment(
    config: NodeConfig,
    ports: tuple[str, ...],
    sources: tuple[Fragment, ...],
    training: bool,
    width: int | None,
    schema: Schema | None,
    frozen: bool,
) -> Fragment:
    inputs = tuple(source.types[port] for port, source in zip(ports, sources, strict=True))
    return fragment_of(config.node, inputs, training, width, schema, frozen)


@lru_cache(maxsize=CACHE_SIZE)
def lower_layer(
    path: str,
    config: NodeConfig,
    wires: tuple[Wire, ...],
    sources: tuple[Fragment, ...],
    outer: LearningOptions,
    training: bool,
    width: int | None,
    schema: Schema | None,
) -> LoweredNode | Problem:
    """Lower a node, or return its problem. `sources` stand for the types on the wires, being far cheaper to hash."""
    ports, learning = tuple([wire.source_port for wire in wires]), _learning(outer, path, config)
    try:
        fragment = _fragment(config, ports, sources, training, width, schema, not learning.rate)
    except GradwireError as error:
        if isinstance(error, ShapeError) and [given.axes for given in _types(wires, sources)] == [IMAGE]:
            return Problem(path, "error", str(error), ImageTooSmall(), wires)
        return problem_from(path, error, wires)
    return LoweredNode(path, config.node, wires, fragment, learning)


@lru_cache(maxsize=CACHE_SIZE)
def lower_identity(
    path: str, config: NodeConfig, wires: tuple[Wire, ...], sources: tuple[Fragment, ...], outer: LearningOptions
) -> LoweredNode:
    """Lower a node that only passes on what its wires carry, each to the output in the same position."""
    fragment = identity_fragment(config.outputs[: len(wires)], _types(wires, sources))
    return LoweredNode(path, config.node, wires, fragment, _learning(outer, path, config))


@lru_cache(maxsize=CACHE_SIZE)
def lower_ensemble(
    path: str, config: NodeConfig, wires: tuple[Wire, ...], sources: tuple[Fragment, ...], outer: LearningOptions
) -> LoweredNode:
    """Lower a block with several members, whose wires come from those members' outputs."""
    fragment = mean_fragment(config.outputs, _types(wires, sources))
    return LoweredNode(path, config.node, wires, fragment, _learning(outer, path, config))
