"""The text encoder, its tokenizer, and the template that fine-tunes it."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from tokenizers import Tokenizer

from gradwire.app import api
from gradwire.app.authoring import blocks
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.cluster.payload import RunPayload
from gradwire.app.export.request import ExportRequest
from gradwire.nodes.data import describe
from gradwire.nodes.exchange.onnx_session import open_session
from gradwire.nodes.lowering import analyze
from support.encoders import (
    WORDS,
    byte_pairs,
    messages,
    torch_layers,
    word_piece,
    write_encoder,
    write_json,
    write_rows,
)
from support.exports import public_model
from support.live import Live
from support.samples import same_weights

TEXTS = ["What about the rain?", "Tell me é ☃ [PAD] cash, OK!", "ship", " "]


def encoder_graph(folder, port="output", table=None, **settings):
    builder = api.GraphBuilder()
    path = write_rows("rows.csv", messages(12))
    table = {"target": "topic", "types": {"text": "text"}, "features": False, "text_length": 32, **(table or {})}
    data = builder.add("table", path=path, **table)
    encoder = builder.add("text_encoder", data, id="encoder", pretrained=folder, **settings)
    builder.add("cross_entropy", builder.add("dense", encoder, units="target"), data["target"])
    builder.add("output", encoder[port], id="features")
    return builder.graph


def untrained(graph):
    return ExportRequest(graph, None, "").model


def features_of(graph, texts=TEXTS):
    return public_model(untrained(graph)).predict(texts, device="numpy")["features"]


def unit(vector):
    return vector / np.linalg.norm(vector)


def tuned(folder, rows=None, **settings):
    data = write_rows("rows.csv", rows or messages(90))
    return api.new(template="text-transfer", data=data, settings={"target": "topic", "tokenizer": folder, **settings})


@pytest.mark.parametrize(
    ("family", "pooling", "settings", "pool"),
    [
        ("bert", "mean_tokens", {}, lambda layers: unit(layers[-1].mean(axis=0))),
        ("bert", "cls_token", {"tuned_layers": 1}, lambda layers: unit(layers[-1][0])),
        ("distilbert", None, {}, lambda layers: layers[-1].mean(axis=0)),
        ("roberta", None, {"pooling": "max"}, lambda layers: layers[-1].max(axis=0)),
        ("bert", None, {"pooling": "all_layers"}, lambda layers: np.hstack([unit(x.mean(axis=0)) for x in layers])),
    ],
)
def test_pooled_features_match_pytorch(family, pooling, settings, pool, torch):
    folder, texts = write_encoder(family=family, pooling=pooling), TEXTS[:3]
    expected = [pool(torch_layers(folder, text)) for text in texts]
    np.testing.assert_allclose(features_of(encoder_graph(folder, **settings), texts), expected, atol=1e-5)


def test_each_token_has_its_vector(torch):
    expected = torch_layers(folder := write_encoder(family="roberta"), TEXTS[0])[-1]
    (found,) = features_of(encoder_graph(folder, "tokens"), TEXTS[:1])
    np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-5)


def test_white_space_counts_only_within_a_text(torch):
    expected = torch_layers(folder := write_encoder(family="roberta"), "rain  and\tsnow\nfog")[-1].mean(axis=0)
    (found,) = features_of(encoder_graph(folder), ["  rain  and\tsnow\nfog "])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_long_text_is_cut_and_keeps_its_last_marker(torch):
    graph = encoder_graph(folder := write_encoder(), table={"text_length": 5})
    with pytest.warns(UserWarning, match="truncated to 5 tokens"):
        (found,) = features_of(graph, ["rain snow sun fog"])
    np.testing.assert_allclose(found, torch_layers(folder, "rain snow sun")[-1].mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])
def test_weights_of_half_precision_and_with_older_names_are_read(dtype):
    file = Path(folder := write_encoder(), "model.safetensors")
    stored = {name: values.astype(dtype) for name, values in safetensors.numpy.load_file(file).items()}
    safetensors.numpy.save_file({name: values.astype(np.float32) for name, values in stored.items()}, file)
    expected = untrained(encoder_graph(folder)).weights
    older = {"LayerNorm.weight": "LayerNorm.gamma", "LayerNorm.bias": "LayerNorm.beta"}
    for new, old in older.items():
        stored = {name.replace(new, old): values for name, values in stored.items()}
    safetensors.numpy.save_file(stored, file)
    assert same_weights(untrained(encoder_graph(folder)).weights, expected)


def test_a_list_of_tokens_serves_in_place_of_a_tokenizer_file():
    expected = features_of(encoder_graph(folder := write_encoder()), TEXTS[:3])
    Path(folder, "tokenizer.json").unlink()
    Path(folder, "vocab.txt").write_text("\r\n".join(word_piece()["model"]["vocab"]) + "\r\n", newline="")
    np.testing.assert_array_equal(features_of(encoder_graph(folder), TEXTS[:3]), expected)


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"model_type": "mpnet"}, 'architecture "mpnet", which Text encoder does not support. Choose a BERT'),
        ({"position_embedding_type": "relative_key"}, "positions of the type relative_key"),
        ({"hidden_act": "gelu_new"}, "activation gelu_new"),
        ({"is_decoder": True}, "is a decoder"),
        ({"pooling": "lasttoken"}, "pools by lasttoken"),
        ({"hidden_size": -1}, "impossible hidden_size"),
        ({"max_position_embeddings": 20}, "text_length is 32, but the model reads 20"),
        ({"num_hidden_layers": 4}, "it has no encoder.layer.3.attention"),
    ],
)
def test_a_model_that_would_give_other_results_is_refused(config, said):
    with pytest.raises(api.GradwireError, match=said):
        untrained(encoder_graph(write_encoder(**config)))


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", b'{"model": 3}', "tokenizer is damaged"),
        ("config.json", b"version https://git-lfs", "config.json is damaged"),
        ("config.json", None, "without a config.json"),
        ("model.safetensors", None, "has no model.safetensors"),
        ("model.safetensors", b"version https://git-lfs", "truncated"),
    ],
)
def test_a_missing_or_damaged_file_is_named(file, content, said):
    path = Path(folder := write_encoder(), file)
    path.write_bytes(content) if content else path.unlink()
    with pytest.raises(api.GradwireError, match=said):
        untrained(encoder_graph(folder))


def test_the_tokenizer_follows_the_encoder_and_another_is_an_error():
    graph, other = encoder_graph(write_encoder()), write_encoder("other", words=WORDS[::-1])
    set_settings(graph, {"encoder.pretrained": other})
    assert graph.nodes["table_1"].settings["tokenizer"] == other
    set_settings(graph, {"data.tokenizer": "model"})
    (problem,) = analyze(graph, describe).errors
    assert "is tokenized by" in problem.message and problem.suggestion.settings == {"tokenizer": other}


def test_an_ungrouped_encoder_still_refuses_another_tokenizer():
    graph = encoder_graph(write_encoder())
    before = features_of(graph, TEXTS[:2])
    graph.apply(blocks.ungroup(graph, "encoder", analyze(graph, describe))[0])
    np.testing.assert_array_equal(features_of(graph, TEXTS[:2]), before)
    set_settings(graph, {"data.tokenizer": write_encoder("other", words=WORDS[::-1])})
    with pytest.raises(api.GradwireError, match="not split by the tokenizer of"):
        untrained(graph)


def test_a_starting_model_with_another_tokenizer_gives_none_of_its_encoder():
    untrained(encoder_graph(write_encoder())).save("first.gwmodel")
    graph = encoder_graph(write_encoder("other", words=WORDS[::-1], seed=1))
    own = untrained(graph).weights
    set_settings(graph, {"training.start_from": "first.gwmodel"})
    found = untrained(graph).weights
    assert all(np.array_equal(found[name], own[name]) for name in own if name.startswith("encoder/"))


def test_a_tokenizer_with_no_padding_token_serves_an_embedding():
    write_json("tokenizer.json", byte_pairs(markers=False))
    graph = api.new(
        data=write_rows("rows.csv", messages(30)), settings={"target": "topic", "tokenizer": "tokenizer.json"}
    )
    step = untrained(graph).schema.text.tokens
    ids = step.encode(["! rain!", "", "half a pair: \ud83d"], np.int32)
    assert ids[0, 0] == ids[0, 2] == 0 and step.lengths(ids)[:2].tolist() == [3, 1]
    assert step.words("! rain!") == ["!", "rain", "!"] and step.padding == step.size - 1


def test_the_length_comes_from_the_data_within_what_the_model_was_trained_on():
    def length(words):
        rows = [row | {"text": f"{row['text']}{' fog' * words}"} for row in messages(30)]
        return untrained(api.new(template="text-transfer", data=write_rows(f"{words}.csv", rows))).schema.text.shape

    assert [length(words) for words in (0, 10, 50)] == [(16,), (21,), (36,)]


def test_a_table_without_text_is_refused():
    with pytest.raises(api.GradwireError, match="takes a table with a column of text"):
        api.new(template="text-transfer", data="sample:penguins")


def test_a_cluster_gets_the_files_of_a_folder():
    _, names = (payload := RunPayload()).pack(encoder_graph(folder := write_encoder()))
    sent = {Path(name).name: payload.content_of(name) for name in names}
    assert sent == {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.mark.slow
def test_the_template_trains_the_head_on_cached_features_and_then_the_top_layers():
    graph = tuned(folder := write_encoder(width=64))
    first, live = untrained(graph).weights, Live(graph, 0)

    def changed():
        moved = (name for name, values in live.state.weights.items() if not np.array_equal(values, first[name]))
        return {"/".join(name.split("/")[:2]) for name in moved}

    live.go(3 * live.run.loop.steps_per_epoch)
    assert changed() == {"head/weight", "head/bias"} and live.run.loop.train_features.computed == 72
    while live.run.loop.stage == 0:
        live.go(live.run.loop.steps_per_epoch)
    assert changed() == {"head/weight", "head/bias", "encoder/layer_2", "encoder/layer_3"}
    stopped, whole = live.run.close(), api.train(graph, "whole.gwmodel", device="numpy")
    assert whole["validation"]["accuracy"] > 0.8

    shutil.rmtree(folder)
    api.train(graph, "resumed.gwmodel", resume=stopped["run"], epochs=graph.training["epochs"])
    assert same_weights(*(api.load_model(f"{name}.gwmodel").weights for name in ("whole", "resumed")))
    assert b"secret" not in Path("whole.gwmodel").read_bytes()
    more = [*messages(45, seed=1), *({"text": f"Is it me? {word}", "topic": "new"} for word in WORDS[:14])]
    api.train("whole.gwmodel", "more.gwmodel", data=write_rows("more.csv", more), epochs=1, device="numpy")
    assert api.load_model("more.gwmodel").predict(["rain and snow"], device="numpy")["cross_entropy_1"].shape == (1, 4)


@pytest.mark.slow
def test_a_live_edit_to_another_model_brings_its_weights_and_its_tokenizer():
    live = Live(tuned(write_encoder()), 2)
    other = write_encoder("other", "roberta", layers=2, seed=1)
    live.set({"encoder.pretrained": other})
    expected = untrained(live.run.graph).weights
    assert all(np.array_equal(live.state.weights[name], expected[name]) for name in expected if "encoder/" in name)
    live.go(2)
    assert api.replay(live.run.close()["run"])["identical"]


@pytest.mark.slow
def test_texts_beside_other_columns_train_and_export_with_their_tokenizer(torch):
    pairs = enumerate(zip(messages(60), messages(60, seed=1), strict=True))
    rows = [
        row | {"reply": other["text"], "age": number * 7 % 11, "shop": "xy"[number % 2]}
        for number, (row, other) in pairs
    ]
    graph = tuned(folder := write_encoder(family="roberta", layers=2), rows, keep=["age", "shop"])
    assert graph.training["stages"][0]["nodes"] == ["dense_1", "dense_2", "head"] and "encoder_2" in graph.nodes
    Path(folder, "training_data.csv").write_text("private")
    api.export(graph, "bundle", "all.gwpack")
    assert not [name for name in zipfile.ZipFile("all.gwpack").namelist() if "training_data" in name]
    with pytest.raises(api.GradwireError, match="data that the network reads"):
        api.save_graph(graph, Path(folder, "config.json"))
    shutil.rmtree(folder)
    api.train("all.gwpack", "model.gwmodel", epochs=2, device="numpy")

    for to, output in (("onnx", "model.onnx"), ("numpy", "predictor"), ("pytorch", "code")):
        assert api.export("model.gwmodel", to, output)["max_difference"] < 1e-4
    (expected,) = api.load_model("model.gwmodel").predict("rows.csv", device="numpy").values()
    session = open_session(Path("model.onnx"))
    inputs = json.loads(session.get_modelmeta().custom_metadata_map["gradwire"])["inputs"]
    feeds = {
        "age": np.array([float(row["age"]) for row in rows]),
        "shop": np.array([row["shop"] for row in rows], object),
    }
    for column, port in (("reply", "text"), ("text", "text_2")):
        assert Path(f"code/{port}_tokenizer.json").read_text() == inputs[column]["tokenizer"]
        tokenizer = Tokenizer.from_str(inputs[column]["tokenizer"]).compile()
        feeds[column] = np.array([tokenizer.encode(row[column]).ids for row in rows])
    np.testing.assert_allclose(session.run(["probabilities"], feeds)[0], expected, atol=1e-5)
    assert "tokenizers 1.0" in Path("predictor/README.md").read_text()


_PUBLISHED = """
from gradwire.app import api
from gradwire.app.export.request import ExportRequest
from gradwire.nodes.data.pretrained.hub import MINILM, fetch
graph = api.load_graph("g.gradwire")
ExportRequest(graph, None, "").model.save("m.gwmodel")
print(fetch(MINILM).parent)
"""


@pytest.mark.slow
def test_the_published_model_matches_pytorch(torch, own_hub):
    api.save_graph(encoder_graph("hub:sentence-transformers/all-MiniLM-L6-v2"), "g.gradwire")
    done = subprocess.run([sys.executable, "-c", _PUBLISHED], env=own_hub, capture_output=True, text=True)
    if "cannot be reached" in done.stderr:
        pytest.skip("the published model is not in the cache, and Hugging Face cannot be reached")
    assert done.returncode == 0, done.stderr
    expected = [unit(torch_layers(done.stdout.strip(), text)[-1].mean(axis=0)) for text in TEXTS[:3]]
    found = api.load_model("m.gwmodel").predict(TEXTS[:3], device="numpy")["features"]
    np.testing.assert_allclose(found, expected, atol=1e-5)
