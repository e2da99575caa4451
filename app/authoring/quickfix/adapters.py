"""Short chains of nodes that turn one shape into another."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ....engine.graph import Shape, shape_text
from ....nodes.declaration import Sizes
from ....nodes.numerals import counted

NodeSpec = tuple[str, Mapping[str, Any]]
"""A node's type and settings."""


@dataclass(frozen=True)
class Adapter:
    """A chain of nodes to insert on a wire, and the words for doing so."""

    action: str
    """Such as "pad to 255×255", or empty if there are no nodes."""
    specs: tuple[NodeSpec, ...]

    def then(self, other: Adapter) -> Adapter:
        """Return this adapter followed by another."""
        return Adapter(" and ".join(filter(None, (self.action, other.action))), self.specs + other.specs)


NOTHING = Adapter("", ())
FLATTEN = Adapter("insert Flatten", (("flatten", {}),))


def fits(shape: Shape, wanted: Sizes) -> bool:
    """Return whether a shape matches `wanted`, in which None matches any size."""
    return len(shape) == len(wanted) and all(wish in (None, size) for size, wish in zip(shape, wanted, strict=True))


def to_one_row(shape: Shape) -> Iterator[tuple[Adapter, Shape]]:
    """Yield the adapters that flatten or pool a shape to one axis, each with the shape that it gives."""
    yield FLATTEN, (math.prod(shape),)
    if len(shape) == 2:
        yield Adapter("insert Mean over time", (("mean_over_time", {}),)), shape[-1:]
    elif len(shape) == 3:
        yield Adapter("insert Global average", (("global_average_pool", {}),)), shape[-1:]


def _reshape(shape: Shape) -> tuple[Adapter, Shape]:
    return Adapter(f"reshape to {shape_text(shape)}", (("reshape", {"shape": list(shape)}),)), shape


def _to_rank(shape: Shape, wanted: Sizes) -> Iterator[tuple[Adapter, Shape]]:
    count, whole = math.prod(shape), tuple(filter(None, wanted))
    if len(shape) == len(wanted):
        yield NOTHING, shape
    elif len(wanted) == 1:
        yield from to_one_row(shape)
    elif len(whole) == len(wanted):
        if count == math.prod(whole):
            yield _reshape(whole)
        elif len(shape) == 1:
            yield _project(1, math.prod(whole)).then(_reshape(whole)[0]), whole
    elif len(wanted) == 2:
        yield _reshape((shape[0], count // shape[0]))
        if len(shape) == 1 and count > 1:
            yield _reshape((1, count))
    elif len(shape) == 2 and len(wanted) == 3:
        yield _reshape((*shape, 1))
    elif len(wanted) == 3 and math.isqrt(count) ** 2 == count:
        yield _reshape((math.isqrt(count), math.isqrt(count), 1))


def _project(rank: int, width: int) -> Adapter:
    if rank == 3:
        return Adapter(f"project to {counted(width, 'channel')}", (("conv2d", {"filters": width, "kernel": [1, 1]}),))
    return Adapter(f"project to {counted(width, 'feature')}", (("dense", {"units": width}),))


def _to_sides(sides: Shape, wanted: Shape) -> Iterator[Adapter]:
    """Yield the adapters that resize all axes but the last."""
    if sides == wanted:
        yield NOTHING
        return
    pairs = list(zip(sides, wanted, strict=True))
    size = f"{shape_text(wanted)} steps" if len(sides) == 1 else shape_text(wanted)
    grows, shrinks = all(have <= want for have, want in pairs), all(have >= want for have, want in pairs)
    if len(sides) == 2 and all(want % have == 0 for have, want in pairs):
        yield Adapter(f"upsample to {size}", (("upsample", {"factor": [want // have for have, want in pairs]}),))
        return
    if len(sides) == 2 and shrinks and any(have >= 2 * want - 1 > 0 and have > want for have, want in pairs):
        window = [have // want for have, want in pairs]
        exact = all(have // (have // want) == want for have, want in pairs)
        spec: NodeSpec = (
            ("max_pool", {"size": window, "stride": window}) if exact else ("adaptive_pool", {"size": list(wanted)})
        )
        yield Adapter(f"pool to {size}", (spec,))
        return
    specs: list[NodeSpec] = []
    for axis, (have, want) in enumerate(pairs):
        # Rounding drops the last row or column, so an odd one goes at the end.
        margin = abs(want - have) // 2
        if have < want:
            specs.append(("pad", {"axis": axis, "before": margin, "after": want - have - margin}))
        elif have > want:
            specs.append(("slice", {"axis": axis, "start": margin, "stop": margin + want}))
    verbs = [verb for verb, needed in (("pad", not shrinks), ("crop", not grows)) if needed]
    yield Adapter(f"{' and '.join(verbs)} to {size}", tuple(specs))


def adapters(shape: Shape, wanted: Sizes) -> Iterator[Adapter]:
    """Yield the adapters from one shape to another, the simplest first."""
    if not shape or not wanted:
        return
    for start, ranked in _to_rank(shape, wanted):
        goal = tuple(wish or size for size, wish in zip(ranked, wanted, strict=True))
        end = NOTHING if ranked[-1] == goal[-1] else _project(len(goal), goal[-1])
        for middle in _to_sides(ranked[:-1], goal[:-1]):
            yield start.then(middle).then(end)
