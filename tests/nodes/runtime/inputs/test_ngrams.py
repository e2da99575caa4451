"""Text as a bag of n-grams: the tokens, the starter that uses them, further training and the exports."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.inspection.saliency import SALIENCY
from gradwire.app.inspection.try_it import UserSample
from gradwire.app.inspection.watcher import Watch, Watcher
from gradwire.nodes.exchange.ngram_code import NGRAM_CODE
from gradwire.nodes.exchange.onnx_session import open_session
from gradwire.nodes.runtime.columns import Categorical
from gradwire.nodes.runtime.inputs.base import FitOptions
from gradwire.nodes.runtime.inputs.ngrams import NGrams, ngrams_of
from support.changing_data import WORDS, write_rows
from support.live import Live
from support.samples import HEAD, chain

TEXTS = ["It’s GOOD, isn't it?", "call 0123456 now…", "ﬁne 日本語です", "बहुत अच्छा", "<s> # a .. b @1", "", "a"]


def fitted(texts, **options):
    return NGrams.fit_to("x", Categorical.of(texts), FitOptions(**options))


def spelt(step, text):
    return {("", "?", *step.vocabulary)[index] for index in step.encode([text], "float32")[0]} - {""}


def write_phrases(path="phrases.csv", rows=240, words=WORDS[:30], **columns):
    """Only the order of two words tells the class."""
    random, phrases = np.random.default_rng(0), {"up": "rising falling", "down": "falling rising"}
    labels = [["up", "down"][row % 2] for row in range(rows)]
    texts = [" ".join([*random.choice(words, 3), phrases[label], *random.choice(words, 2)]) for label in labels]
    cells = {"text": texts, **columns, "y": labels}
    return write_rows(path, [{name: values[row] for name, values in cells.items()} for row in range(rows)])


def test_the_kinds_of_ngrams():
    pairs = {"pay", "1234", "<s> pay", "pay 1234", "1234 </s>"}
    assert ngrams_of(["pay", "1234"], detailed=False) == pairs
    assert ngrams_of(["pay", "1234"], detailed=True) - pairs == {
        *("<s> pay 1234", "pay 1234 </s>", "<s> .. 1234", "pay .. </s>", "@1 pay", "@2 1234"),
        *("@-1 1234", "@-2 pay"),
        *("#<pay", "#pay>", "#<123", "#1234", "#234>", "<4 digits>"),
    }


def test_an_ngram_needs_two_different_texts_and_a_new_word_is_known_by_its_parts():
    step = fitted([f"please cancel my booking {word}" for word in WORDS] + ["my secret phrase"] * 5)
    assert "secret" in step.vocabulary and "secret phrase" not in step.vocabulary
    assert spelt(step, "cancelled") == {"?", "#<can", "#canc", "#ance", "#ncel"}
    words = step.words("Cancelled xyzzy please")
    assert step.unknown_places(words, step.encode([""], "float32")[0]) == [1]
    assert step.lengths(step.encode(["", "xyzzy"], "float32")).tolist() == [1, 1]


def test_a_long_text_is_read_to_its_end_and_loses_its_most_frequent_ngrams():
    random = np.random.default_rng(0)
    texts = [" ".join(["the", *random.choice(WORDS, 1500), "the", *["verdict"] * (row < 2)]) for row in range(12)]
    step = fitted(texts)
    assert not step.detailed and step.length == 1000
    assert "verdict" in spelt(step, texts[0]) and "the" not in spelt(step, texts[0])
    assert "most frequent ones are left out" in step.notices(Categorical.of(texts), "the data")[0]
    assert "verdict" not in fitted(texts, text_length=100).vocabulary


@pytest.mark.parametrize("options", [{}, {"lowercase": False}, {"text_length": 2}])
@pytest.mark.parametrize("detailed", [True, False])
def test_the_code_in_the_exports_gives_the_same_ids(options, detailed):
    filler = [] if detailed or "text_length" in options else ["word " * 2000]
    step = fitted([*TEXTS, *(f"{text} too" for text in TEXTS), *filler], **options)
    Path("ngrams.py").write_text(NGRAM_CODE, encoding="utf-8")
    assert runpy.run_path("ngrams.py")["encode"](TEXTS, vars(step)) == step.encode(TEXTS, "float32").tolist()


@pytest.mark.slow
def test_the_starter_takes_ngrams_unless_tokens_are_chosen_and_templates_keep_words():
    path = write_phrases(rows=60)
    settings = api.new(data=path).nodes["table_1"].settings
    assert settings["tokens"] == "ngrams"
    assert "conv1d_1" in api.new(data=path, settings={"tokens": "characters"}).nodes
    again = {name: settings[name] for name in ("tokens", "vocabulary")}
    assert again.keys().isdisjoint(api.new(data=path, template="lstm", settings=again).nodes["table_1"].settings)


@pytest.mark.parametrize(
    ("tokens", "layer", "warns"), [("ngrams", "gru", True), ("ngrams", "tanh", False), ("words", "gru", False)]
)
def test_a_layer_that_needs_the_order_warns_of_ngrams(tokens, layer, warns):
    table = {"path": write_phrases(rows=40), "target": "y", "features": False, "types": {"text": "text"}}
    graph = chain(("table", table | {"tokens": tokens}), "embedding", "dropout", layer, "mean_over_time", HEAD)
    assert ("bag of n-grams" in str(api.check(graph)["problems"])) == warns


@pytest.mark.slow
def test_saliency_is_by_word():
    run = Live(api.new(data=write_phrases()), steps=60).run
    attempt = UserSample({"text": "Bar bel bim rising falling car qqq"})
    watch = Watch(
        pages=frozenset({"try"}),
        attempt=attempt,
        explanation=SALIENCY,
    )
    picture = Watcher(run.setup, run.loop.store).look(watch).explained
    assert picture.names == ("bar", "bel", "bim", "rising", "falling", "car", "qqq") and picture.unknown == (6,)
    assert min(picture.values[3:5]) > max(abs(np.delete(picture.values, [3, 4])))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*is blank:UserWarning")
def test_the_starter_learns_phrases_beside_a_number_exports_and_trains_on_with_new_words():
    path = write_phrases(size=np.random.default_rng(1).normal(size=240).round(2))
    assert api.train(api.new(data=path), epochs=10, output="m.gwmodel")["validation"]["accuracy"] > 0.9
    model = api.load_model("m.gwmodel")
    (expected,) = model.predict([{"text": text, "size": 0.5} for text in TEXTS]).values()
    for form, target in (("onnx", "net.onnx"), ("numpy", "predictor"), ("pytorch", "code")):
        api.export(model, form, target)
    session = open_session(Path("net.onnx"))
    step = json.loads(session.get_modelmeta().custom_metadata_map["gradwire"])["inputs"]["text"]
    assert Path("code/ngrams.py").read_text(encoding="utf-8") == step["python"]
    feeds = {
        "text": np.array(runpy.run_path("code/ngrams.py")["encode"](TEXTS, step)),
        "size": np.full(len(TEXTS), 0.5),
    }
    np.testing.assert_allclose(session.run(None, feeds)[0], expected, atol=1e-5)

    later = write_phrases("later.csv", words=WORDS[30:60], size=[0.5] * 120 + [1] * 120)
    settings = {"data.path": later, "training.learning_rate": 1e-9}
    result = api.train("m.gwmodel", epochs=1, settings=settings, output="later.gwmodel")
    assert result["validation"]["accuracy"] > 0.9
    (before,), (after,) = (api.load_model(name).predict(path).values() for name in ("m.gwmodel", "later.gwmodel"))
    np.testing.assert_allclose(after, before, atol=0.02)
    assert any('new words in "text"' in notice for notice in result["notices"])
