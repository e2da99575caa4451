"""The counter-based generator behind every random number.

A draw depends on (seed, stream, step, element) and on nothing else, and uses only 32-bit integer arithmetic, so
it has the same bits on every device and under every NumPy version.
"""

from __future__ import annotations

import hashlib
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Multipliers and shifts of Chris Wellons's "lowbias32" hash (public domain).
FIRST_MULTIPLIER, SECOND_MULTIPLIER = 0x7FEB352D, 0x846CA68B


def _words(text: str) -> NDArray[np.int32]:
    return np.frombuffer(hashlib.blake2b(text.encode(), digest_size=8).digest(), "<i4")


def key_for(seed: int, step: int) -> NDArray[np.int32]:
    """Return the two-word key of a seed and a step."""
    return _words(f"{seed}:{step}")


@lru_cache(maxsize=4096)
def stream_words(stream: str) -> tuple[int, int]:
    """Hash a stream's name to two 32-bit words."""
    first, second = _words(stream).view(np.uint32).tolist()
    return first, second


def _scramble(words: Any) -> Any:
    words = (words ^ (words >> 16)) * np.uint32(FIRST_MULTIPLIER)
    words = (words ^ (words >> 15)) * np.uint32(SECOND_MULTIPLIER)
    return words ^ (words >> 16)


def bits(xp: Any, key: Any, stream: str, count: int) -> Any:
    """Return `count` distinct random 32-bit words. `key` is a result of `key_for` in the memory of `xp`."""
    key = key.view(np.uint32)
    first, second = (np.uint32(word) for word in stream_words(stream))
    return _scramble(_scramble(xp.arange(count, dtype=np.uint32) + (key[:1] ^ first)) ^ (key[1:] ^ second))


def uniform(seed: int, stream: str, count: int) -> NDArray[np.float64]:
    """Return `count` uniform numbers strictly between 0 and 1."""
    words: NDArray[np.uint32] = bits(np, key_for(seed, 0), stream, count)
    return (words.astype(np.float64) + 0.5) / 2**32


def normal(seed: int, stream: str, count: int) -> NDArray[np.float64]:
    """Return `count` standard normal numbers, by the Box–Muller transform."""
    radius, angle = uniform(seed, stream, 2 * count).reshape(2, count)
    return np.asarray(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle))


def permutation(seed: int, stream: str, count: int, step: int = 0) -> NDArray[np.intp]:
    """Return a random permutation of `range(count)`."""
    # Sorting each word with its place is several times quicker than argsort.
    tagged = bits(np, key_for(seed, step), stream, count).astype(np.uint64) << 32 | np.arange(count, dtype=np.uint64)
    return np.asarray(np.sort(tagged) & 0xFFFFFFFF, np.intp)
