"""Text as an input: tokens, the vocabulary, and files of labelled lines."""

from contextlib import nullcontext
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.nodes.data import prepare, read_samples
from gradwire.nodes.library.sources import TableNode
from gradwire.nodes.runtime.columns import Categorical
from gradwire.nodes.runtime.encoding import encode
from gradwire.nodes.runtime.inputs.base import FitOptions
from gradwire.nodes.runtime.inputs.text import Tokens, tokenize
from support.samples import chain, write_reviews


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t STOP, it's 5£!", ["don", "'t", "stop", ",", "it", "'s", "5", "£", "!"]),
        ("'Größe' cafe\u0301", ["'", "grösse", "'", "café"]),
        ("好的ok", ["好", "的", "ok"]),
        ("बहुत अच्छा", ["बहुत", "अच्छा"]),
    ],
)
def test_tokens(text, expected):
    assert tokenize(text, "words", True) == expected


def test_rare_tokens_are_unknown_rare_numbers_count_by_digits_and_long_texts_are_cut():
    common = " ".join("abcdefghijklmnopqrstuvwxyz")
    step = Tokens.fit_to(
        "x", Categorical.of([f"{common} 12345 once", f"{common} 54321"]), FitOptions(vocabulary=100, text_length=4)
    )
    ids = encode([step], {"x": Categorical.of(["once 99999 A", "", common])}, "float32")
    words = [" ", "?", *step.vocabulary]
    assert [[words[index] for index in row] for row in ids] == [["?", "<5 digits>", "a", " "], [" "] * 4, list("abcd")]
    assert step.lengths(ids).tolist() == [3, 1, 4]


def test_the_vocabulary_comes_from_training_rows_alone():
    Path("test.csv").write_text("review,label\n" + "secret words,good\n" * 5)
    data = prepare(
        TableNode(path=write_reviews(), target="label", types={"review": "text"}, test_path="test.csv").source()
    )
    assert "great" in data.schema.inputs[0].tokens.vocabulary
    assert "secret" not in data.schema.inputs[0].tokens.vocabulary


@pytest.mark.parametrize(
    ("content", "names", "first"),
    [
        (
            "NUM:dist How far , then ?\nHUM:desc Who ?\n",
            ["label", "fine_label", "text"],
            ["NUM", "NUM:dist", "How far , then ?"],
        ),
        ("__label__a __label__b Hello, you\n__label__a More\n", ["label", "text"], ["a|b", "Hello, you"]),
        ("__label__2 , title , body\n__label__1 , a , b\n", ["label", "text"], [2, "title , body"]),
        (
            "".join(
                f"{'pos' if row % 2 else 'neg'} so{' very' * (row % 5)} {row}{',' * (row % 3)}\n" for row in range(30)
            ),
            ["label", "text"],
            ["neg", "so 0"],
        ),
    ],
)
def test_labelled_lines(content, names, first):
    Path("t.txt").write_text(content)
    found = api.data("t.txt", head=1)
    assert ([column["name"] for column in found["columns"]], found["head"]) == (names, [first])


@pytest.mark.parametrize(("settings", "classes"), [({}, 6), ({"target": "fine_label"}, 50)])
def test_trec_offers_both_levels_and_takes_neither_as_input(shared_data, settings, classes):
    data = prepare(
        TableNode.parse(api.new(data=shared_data / "trec", settings=settings).nodes["table_1"].settings).source()
    )
    assert [field.port for field in data.schema.inputs] == ["text"]
    assert (len(data.schema.targets[0].labels.classes), len(data.test)) == (classes, 492)
    assert "8 of 500 test rows have the same inputs as a training row, and are not scored." in data.notices


def test_tokens_need_an_embedding_and_a_text_needs_its_type():
    settings = {"path": write_reviews(), "target": "label"}
    typed = settings | {"types": {"review": "text"}, "features": False}
    for source, words in ((typed, "Put an Embedding before it"), (settings, "whose type is set to text")):
        graph = chain(("table", source), ("dense", {"units": "target"}))
        assert words in api.check(graph)["problems"][0]["message"]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("text\nfine, thanks\nno\n", ["fine, thanks", "no"]),
        ("pos so good\nneg bad\n", ["so good", "bad"]),
        ("so good, I think\nbad\n", ["so good, I think", "bad"]),
        ("id,other\n1,good\n", None),
    ],
)
def test_new_texts_for_a_model_of_labelled_lines(content, texts):
    Path("t.txt").write_text("".join(f"{('pos', 'neg')[row % 2]} so{' very' * (row % 5)} {row}\n" for row in range(30)))
    schema = prepare(TableNode(path="t.txt", target="label", types={"text": "text"}).source()).schema
    Path("new.txt").write_text(content)
    with nullcontext() if texts else pytest.raises(api.GradwireError, match='no column "text"'):
        assert read_samples("new.txt", schema, ["text"]).given()["text"] == texts


def test_a_legacy_encoding_that_garbles_is_named():
    Path("t.csv").write_bytes(("текст,метка\n" + "хорошо,плохо\n" * 20).encode("cp1251"))
    assert "set encoding" in api.data("t.csv")["notices"][0]
