"""Reading a published tokenizer, and fitting a text column's step with it."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from ....engine.errors import GradwireError
from ...runtime.columns import Categorical
from ...runtime.inputs.subwords import Subwords
from ...runtime.progress import Cancelled
from ..base_source import InputFitter
from . import hub
from .architectures import longest_text, read_description
from .model_files import TOKENIZER, TOKENIZER_CONFIG, WORD_LIST, model_file, optional_json, read_json, read_text

_BERT_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_MEASURED_TEXTS = 20_000
"""A length is chosen from about as many."""


@dataclass(frozen=True)
class PublishedTokenizer:
    """A tokenizer, and the configuration of the model that it belongs to. Both are JSON."""

    tokenizer: str
    model: str


def _word_piece(source: str) -> dict[str, JsonValue]:
    """Describe the tokenizer of an older BERT, which comes as a list of tokens and a few options."""
    options = optional_json(source, TOKENIZER_CONFIG)
    lines = read_text(model_file(source, WORD_LIST)).removesuffix("\n").split("\n")
    ids: dict[str, JsonValue] = {token: number for number, token in enumerate(lines)}
    is_plain = options.get("tokenizer_class", "BertTokenizer").removesuffix("Fast").endswith("BertTokenizer")
    if not is_plain or not ids.keys() >= set(_BERT_TOKENS):
        raise hub.NoSuchFile(WORD_LIST)
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [{"id": ids[token], "content": token, "special": True, **flags} for token in _BERT_TOKENS],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": options.get("tokenize_chinese_chars", True),
            "strip_accents": options.get("strip_accents"),
            "lowercase": options.get("do_lower_case", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", ids["[SEP]"]], "cls": ["[CLS]", ids["[CLS]"]]},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }


def _tokenizer_in(source: str) -> Any:
    try:
        return read_json(model_file(source, TOKENIZER))
    except (hub.NoSuchFile, hub.Unreachable) as error:
        try:
            return _word_piece(source)
        except (hub.NoSuchFile, hub.Unreachable):
            raise error from None


def read_tokenizer(source: str) -> PublishedTokenizer:
    """Read the tokenizer of a model on Hugging Face or in a folder, or a `tokenizer.json` that stands alone."""
    if os.path.isfile(source):  # noqa: PTH113 (it never raises)
        model, described = "", read_json(Path(source))
    else:
        model, described = read_description(source), _tokenizer_in(source)
    if json.loads(model or "{}").get("do_lower_case"):  # sentence-transformers does that before it tokenizes.
        steps = [{"type": "Lowercase"}, *filter(None, [described.get("normalizer")])]
        described["normalizer"] = {"type": "Sequence", "normalizers": steps}
    described |= {"truncation": None, "padding": None}
    return PublishedTokenizer(json.dumps(described, ensure_ascii=False, separators=(",", ":")), model)


@dataclass(frozen=True)
class SubwordFitter(InputFitter):
    """The `Fitter` for a text column that is tokenized by the model `source`."""

    source: str

    def __call__(self, column: str, values: Categorical) -> Subwords:
        try:
            published = read_tokenizer(self.source)
        except Cancelled:
            raise
        except GradwireError as error:
            raise GradwireError(f"The tokenizer cannot be read. {error}") from None
        length, limit = self.options.text_length, longest_text(published.model)
        usual = json.loads(published.model or "{}").get("max_seq_length")
        if not length and isinstance(usual, int) and usual > 0:  # The model was not trained on longer texts.
            limit = min(usual, limit or usual)
        texts = values[:: len(values) // _MEASURED_TEXTS + 1].tolist()
        return replace(Subwords.for_texts(column, texts, published.tokenizer, length, limit), model=published.model)
