"""Random draws, with the bits of the counter-based generator."""

from __future__ import annotations

import math

from ...graph import ops, random
from ..backend import Array
from .codegen import FLOAT, WORD, Number, Pointer
from .context import KernelContext, tuned
from .functions import cos, log
from .loops import elementwise

RandomStream = tuple[Pointer, Number, Number]
"""The step key, and the stream's two words."""


def _scrambled(word: Number) -> Number:
    for shift, multiplier in ((16, random.FIRST_MULTIPLIER), (15, random.SECOND_MULTIPLIER)):
        word = (word ^ (word >> shift)) * multiplier
    return word ^ (word >> 16)


def _bits(place: Number, stream: RandomStream) -> Number:
    key, first, second = stream
    return _scrambled(_scrambled(place + (key[0] ^ first.to(WORD))) ^ (key[1] ^ second.to(WORD)))


def dropout_mask(place: Number, stream: RandomStream, threshold: Number, scale: Number) -> Number:
    """Emit one element of a dropout mask: `scale` or 0."""
    # Words compare with their sign, so both sides are shifted by half of their range.
    return ((_bits(place, stream) ^ 2**31) >= (threshold.to(WORD) ^ 2**31)).select(scale, 0.0)


def _uniform(place: Number, stream: RandomStream) -> list[Number]:
    return [((_bits(place, stream) >> 9).to(FLOAT) + 0.5) * 2.0**-23]


def _normal(place: Number, stream: RandomStream, count: Number) -> list[Number]:
    (radius,), (angle,) = _uniform(place, stream), _uniform(place + count.to(WORD), stream)
    return [(-2 * log(radius)).sqrt() * cos(2 * math.pi * angle)]


@tuned(ops.Uniform)
def uniform(op: ops.Uniform, context: KernelContext, key: Array, out: Array) -> None:
    elementwise(context, _uniform, [], [out], (key, *random.stream_words(op.stream)), cost=4)


@tuned(ops.Normal)
def normal(op: ops.Normal, context: KernelContext, key: Array, out: Array) -> None:
    elementwise(context, _normal, [], [out], (key, *random.stream_words(op.stream)), out.size, cost=16)
