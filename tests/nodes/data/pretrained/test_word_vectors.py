"""Files of word vectors as people have them, and an Embedding that starts from one."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.models.weights.initial import initial_weights
from gradwire.nodes.data import describe
from gradwire.nodes.data.pretrained.word_vectors import read_vectors, vector_sizes
from gradwire.nodes.lowering import analyze
from support.encoders import messages, write_rows

LINES = [
    ". . . 9 9 9",
    "The 8 8 8",
    "the 1 2 3",
    "route 66 7 7 7",
    ". 0.5 -1e-2 4",
    "Café 4 5 6",
    "7 1 1 1",
    "the 0 0 0",
]
PLAIN = "".join(f"{line}\n" for line in LINES).encode()
EXPECTED = {"the": [1, 2, 3], ".": [0.5, -0.01, 4], "café": [4, 5, 6], "7": [1, 1, 1]}


def zipped(**members):
    with zipfile.ZipFile("made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"README.txt": b"These are vectors.\n", "__MACOSX/._a.txt": b"\0\5", **members}.items():
            archive.writestr(name, content)
    return Path("made.zip").read_bytes()


FORMS = {
    "glove": lambda: PLAIN,
    "fasttext": lambda: b"8 3\n" + PLAIN.replace(b"\n", b" \n"),
    "windows": lambda: b"\xef\xbb\xbf8 3\r\n" + PLAIN.replace(b"\n", b"\r\n") + b"\r\n",
    "tabs and no last line end": lambda: PLAIN.replace(b" ", b"\t").strip(),
    "a word cut within a letter": lambda: PLAIN + "naï".encode()[:-1] + b" 1 2 3\n",
    "gzip": lambda: gzip.compress(PLAIN),
    "zip of several sizes": lambda: zipped(**{"a.2d.txt": b"the 1 2\n", "in/a.3d.vec": PLAIN}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_vectors(form):
    (path := Path("vectors")).write_bytes(FORMS[form]())
    found = read_vectors(path, [*EXPECTED, "route", "absent"], 3)
    assert found.keys() == EXPECTED.keys() and 3 in vector_sizes(path)
    np.testing.assert_allclose([found[word] for word in EXPECTED], list(EXPECTED.values()), rtol=1e-6)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lambda: b"the 1 2\n", "have 2 values, but size is 3. Set size to 2"),
        (lambda: b"", "does not hold word vectors"),
        (lambda: b"2 3\nthe " + np.float32([1, 2, 3]).tobytes() + b"\n", "Binary .bin files are not read"),
        (lambda: b"a 1 2 3\nb 1 2 3\nthe 1 nan 3\n", "Line 3 of vectors does not have 3 numbers"),
        (lambda: PLAIN + b"other 1 2", "truncated"),
        (lambda: gzip.compress(PLAIN)[:-12], "truncated"),
        (lambda: zipped(**{"a.txt": PLAIN})[:-30], "truncated"),
        (lambda: zipped(**{"a.txt": PLAIN, "b.txt": PLAIN}), "several files of that size"),
    ],
)
def test_what_is_wrong_with_a_file_is_named(content, said):
    Path("vectors").write_bytes(content())
    with pytest.raises(api.GradwireError, match=said):
        read_vectors(Path("vectors"), ["the"], 3)


def test_an_embedding_takes_the_size_and_the_vectors_and_says_how_many():
    graph = api.new(template="text-cnn", data=write_rows("rows.csv", messages(60)), settings={"target": "topic"})
    Path("glove.txt").write_text("rain 10 20 -30\nbank -40 50 60\nother 1 1 1\n")
    set_settings(graph, {"embedding_1.pretrained": "glove.txt"})
    analysis = analyze(graph, describe)
    start, words = initial_weights(analysis), analysis.nodes["table_1"].outputs["text"].field.tokens.vocabulary
    table = start.given["embedding_1/weight"]
    assert table[2 + words.index("bank")].tolist() == [-40, 50, 60] and 25 < table.std() < 50
    assert start.notices[0].startswith(f"glove.txt has vectors for 2 of {len(words)} words")
    Path("glove.txt").write_text("other 1 1 1\n")
    with pytest.raises(api.GradwireError, match=r"embedding_1: glove\.txt has none of the text's"):
        initial_weights(analysis)


def test_among_ngrams_only_words_are_counted_and_the_others_do_not_drown_their_vectors():
    graph = api.new(data=write_rows("rows.csv", messages(60)), settings={"target": "topic"})
    Path("glove.txt").write_text("rain 10 20 -30\nbank -40 50 60\n")
    set_settings(graph, {"embedding_1.pretrained": "glove.txt"})
    analysis = analyze(graph, describe)
    start, ngrams = initial_weights(analysis), analysis.nodes["table_1"].outputs["text"].field.tokens.vocabulary
    vectors = dict(zip(ngrams, start.given["embedding_1/weight"][2:], strict=True))
    words = [ngram for ngram in ngrams if " " not in ngram and not ngram.startswith("#")]
    assert vectors["bank"].tolist() == [-40, 50, 60] and len(words) < len(ngrams) / 2
    assert [ngram for ngram, vector in vectors.items() if vector.any()] == words
    assert start.notices[0].startswith(f"glove.txt has vectors for 2 of {len(words)} words")
