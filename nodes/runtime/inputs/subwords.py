"""Text as a pretrained model reads it: cut by that model's own tokenizer, with the `tokenizers` library."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..cards import SamplePlot
from ..labels import NEVER_SEEN
from ..starter_layers import Branch, NodeSpec
from .base import Extension
from .text import TextStep

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

_SHORTEST, _LONGEST = 16, 512
"""The limits on a length that is chosen from the data."""
_COVERED_SHARE = 0.98
_PADDING_NAMES = ("[PAD]", "<pad>", "<|pad|>")
_UNKNOWN_NAMES = ("[UNK]", "<unk>")
_TEXTS_AT_ONCE = 4096


@lru_cache(maxsize=4)
def compiled_tokenizer(description: str) -> CompiledTokenizer:
    """Build the tokenizer that the text of a `tokenizer.json` describes."""
    try:
        from tokenizers import CompiledTokenizer, Tokenizer  # noqa: F401  Older versions lack the first.
    except ImportError:
        raise GradwireError(
            "This model's tokenizer needs the library tokenizers, version 1.0 or later. "
            "Install it with: pip install --upgrade tokenizers"
        ) from None
    try:
        return Tokenizer.from_str(description).compile()
    except ValueError as error:
        raise GradwireError(f"The tokenizer is damaged ({str(error)[:200]}). Use another copy of it.") from None


def token_ids(description: str, texts: Sequence[str], length: int | None = None) -> list[list[int]]:
    """Encode texts, with their special tokens. A text that is cut to `length` keeps those at its end."""
    tokenizer = compiled_tokenizer(description)
    from tokenizers import Truncation

    found: list[list[int]] = []
    try:
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            # Half of a surrogate pair, as a cut-off emoji leaves it, is a string to Python but not to the library.
            clean = [text.encode(errors="replace").decode() for text in texts[start : start + _TEXTS_AT_ONCE]]
            encodings = tokenizer.encode_batch(clean, padding=None, truncation=Truncation(length) if length else None)
            found += [encoding.ids for encoding in encodings]
    except ValueError as error:
        raise GradwireError(f"The tokenizer cannot encode a text ({str(error)[:200]}). Choose another.") from None
    return found


def _padding_id(tokenizer: CompiledTokenizer) -> int:
    """A tokenizer with no token for padding, such as GPT-2's, lends its last special one."""
    named = (tokenizer.token_to_id(name) for name in _PADDING_NAMES)
    special = [number for number, token in tokenizer.added_tokens.items() if token.special]
    return next((number for number in named if number is not None), max(special, default=0))


@dataclass(frozen=True, kw_only=True)
class Subwords(TextStep):
    """Encodes a text's first `length` tokens as the ids of a published tokenizer, special tokens included."""

    names_noun = "tokens"
    libraries = ("tokenizers 1.0 or later",)

    step: Literal["subwords"] = "subwords"
    length: int
    size: int
    padding: int
    tokenizer: str = field(repr=False)
    """The text of its `tokenizer.json`, so that a model needs no other file."""
    model: str = ""
    """The configuration of the model that it came with, as JSON. It is empty for a tokenizer that came alone."""

    @classmethod
    def for_texts(cls, column: str, texts: Sequence[str], tokenizer: str, length: int, limit: int | None) -> Self:
        """Make the step for a column's training texts. Without a `length`, nearly all of them fit, within `limit`."""
        compiled, markers = compiled_tokenizer(tokenizer), len(token_ids(tokenizer, [""])[0])
        if length and length <= markers:
            raise GradwireError(f"The tokenizer adds {markers} tokens of its own, so text_length must be above that.")
        if length and limit and length > limit:
            raise GradwireError(f"The setting text_length is {length:,}, but the model reads {limit:,}. Lower it.")
        if not length:
            counts = [len(ids) for ids in token_ids(tokenizer, texts, _LONGEST)]
            length = min(max(math.ceil(np.quantile(counts, _COVERED_SHARE)), _SHORTEST), limit or _LONGEST)
        size = max(compiled.get_vocab().values(), default=0) + 1
        return cls(column=column, length=length, size=size, padding=_padding_id(compiled), tokenizer=tokenizer)

    def extend(self, fresh: Self, extension: Extension) -> Self:
        much_longer = extension.is_borrowed and fresh.length > 2 * self.length
        is_same = (self.tokenizer, self.model) == (fresh.tokenizer, fresh.model)
        if is_same and extension.keeps("text_length") and not much_longer:
            return replace(fresh, length=self.length)
        return fresh

    def is_valid(self) -> bool:
        return self.length > 0 and 0 <= self.padding < self.size

    def encode(self, values: Sequence[str], dtype: Any) -> NDArray[np.int32]:
        ids = np.full((len(values), self.length), self.padding, np.int64)
        for row, found in enumerate(token_ids(self.tokenizer, values, self.length)):
            ids[row, : len(found)] = found[: self.length]
        if ids.max(initial=0) >= self.size:
            raise GradwireError("The tokenizer is damaged: it gives ids past its vocabulary. Use another copy of it.")
        return ids.astype(np.int32)

    def lengths(self, encoded: NDArray[Any]) -> NDArray[np.int32]:
        """A text ends at its last other token, since it may itself spell the one for padding."""
        places = np.where(encoded == self.padding, 1, np.arange(1, encoded.shape[-1] + 1))
        return np.asarray(places.max(axis=-1), np.int32)

    def _spelt(self, ids: Sequence[int]) -> list[str]:
        tokenizer = compiled_tokenizer(self.tokenizer)
        return [tokenizer.decode([number], skip_special_tokens=False).strip() or "␣" for number in ids]

    def words(self, text: str) -> list[str]:
        ids = self.encode([text], np.int32)
        return self._spelt(ids[0, : self.lengths(ids)[0]].tolist())

    def unknown_places(self, words: Sequence[str], ids: NDArray[Any]) -> list[int]:
        unknown = set(map(compiled_tokenizer(self.tokenizer).token_to_id, _UNKNOWN_NAMES)) - {self.padding}
        return [place for place, number in enumerate(ids.tolist()) if number in unknown]

    def marker_places(self, ids: NDArray[Any]) -> list[int]:
        markers = token_ids(self.tokenizer, [""])[0]
        return [place for place, number in enumerate(ids.tolist()) if number in markers]

    def cut_texts(self, texts: Sequence[str]) -> list[str]:
        encoded = token_ids(self.tokenizer, texts, self.length + 1)
        return [text for text, ids in zip(texts, encoded, strict=True) if len(ids) > self.length]

    def standalone_tokenizer(self) -> str:
        """Return the text of a `tokenizer.json` that also cuts and pads, so that its ids are a network's input."""
        truncation = {"direction": "Right", "max_length": self.length, "strategy": "LongestFirst", "stride": 0}
        padding = {
            "strategy": {"Fixed": self.length},
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": self.padding,
            "pad_type_id": 0,
            "pad_token": compiled_tokenizer(self.tokenizer).id_to_token(self.padding) or "",
        }
        return json.dumps(json.loads(self.tokenizer) | {"truncation": truncation, "padding": padding})

    def plot(self, encoded: NDArray[Any]) -> SamplePlot:
        ids = encoded[: self.lengths(encoded)]
        return SamplePlot("text", ids, len(ids), tuple(self._spelt(ids.tolist())))

    def starter_branch(self, shape: tuple[int, ...], rows: int, classifies: bool) -> Branch:
        layers: list[NodeSpec] = [
            ("embedding", {"size": 64}),
            ("conv1d", {"filters": 128, "kernel": 3, "activation": "relu"}),
            ("max_over_time", {}),
            ("dropout", {"rate": 0.5}),
        ]
        return Branch(layers, steps=1000)

    def synthetic_cell(self, random: np.random.Generator, row: int, folder: Path) -> str:
        chosen = random.integers(self.size, size=random.integers(1, self.length + 3))
        text = compiled_tokenizer(self.tokenizer).decode(chosen.tolist())
        return " ".join(["".join(filter(str.isprintable, text)).strip(), NEVER_SEEN]).strip()


KINDS = (Subwords,)
