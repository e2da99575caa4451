"""Pretrained tables of embeddings, whose rows must stand for the very tokens that the text is cut into."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.training.initializers import starting_values
from ....nodes.data.pretrained.tokenizer_files import read_tokenizer
from ....nodes.data.pretrained.word_vectors import read_vectors
from ....nodes.lowering import Analysis, LoweredNode
from ....nodes.runtime.inputs.subwords import Subwords
from ....nodes.runtime.inputs.text import FIRST_TOKEN, TextStep, Tokens


def text_step_of(analysis: Analysis, embedding: LoweredNode) -> TextStep:
    """Return the step that makes the tokens which an Embedding looks up."""
    given = analysis.type_on(embedding.wires[0])
    if not (given and given.field and given.field.tokens):
        raise GradwireError("Word vectors are for texts, and this Embedding looks up a category. Clear its vectors.")
    return given.field.tokens


def require_own_tokenizer(analysis: Analysis, embedding: LoweredNode, source: str) -> None:
    """Refuse a model's embeddings for a text that is not cut by that model's tokenizer, as its files are now."""
    step, own = text_step_of(analysis, embedding), read_tokenizer(source)
    if not isinstance(step, Subwords) or json.loads(step.tokenizer) != json.loads(own.tokenizer):
        raise GradwireError(
            f"The text is not split by the tokenizer of {source}, so its embeddings would stand for other tokens. "
            "Set the table's tokenizer to that model, and start a new run."
        )


def table_of_word_vectors(analysis: Analysis, embedding: LoweredNode, path: Path) -> tuple[NDArray[Any], str]:
    """Make an Embedding's first weights from a file of word vectors, and say how many words it has.

    The other words are random, and of the size of the file's vectors. Phrases and parts of words start at 0, since they
    outnumber a text's words, and would drown them in its mean.
    """
    step, (state,) = text_step_of(analysis, embedding), embedding.owned.values()
    if not isinstance(step, Tokens):
        raise GradwireError(
            "Word vectors need a text that is split into words. "
            "Clear the table's tokenizer, and set its tokens to words."
        )
    words = set(step.known_names)
    vectors = read_vectors(path, words, state.shape[-1])
    if not vectors:
        raise GradwireError(
            f"{path.name} has none of the text's {len(words):,} words. Choose vectors for its language."
        )
    table = np.array(starting_values(state, analysis.training.seed), np.float32)
    if spread := table.std():
        table *= np.std([vectors[word] for word in sorted(vectors)]) / spread
    for place, word in enumerate(step.vocabulary, start=FIRST_TOKEN):
        if word in vectors:
            table[place] = vectors[word]
        elif word not in words:
            table[place] = 0
    found, total = len(vectors), len(words)
    rest = " The others start at random." if found < total else ""
    return table, f"{path.name} has vectors for {found:,} of {total:,} words ({100 * found // total}%).{rest}"
