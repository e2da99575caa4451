"""The numbers behind attention, the scatter plots, and the views of autoencoders and generators."""

from dataclasses import replace

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.inspection.focus import Focus
from gradwire.app.inspection.try_it import UserSample
from gradwire.app.inspection.views import OVERVIEW
from gradwire.app.inspection.watcher import Watch, Watcher
from support.live import Live
from support.samples import DIGITS, HEAD, PENGUINS, chain, write_reviews


def watcher_of(graph):
    run = Live(graph, steps=2).run
    return Watcher(run.setup, run.loop.store)


def reviews():
    return "table", {"path": write_reviews(), "target": "label", "features": False, "types": {"review": "text"}}


def test_each_head_of_each_layer_is_the_softmax_of_its_queries_and_keys():
    blocks = [("transformer_block", {"heads": heads, "hidden": 8}) for heads in (4, 2)]
    watcher = watcher_of(chain(reviews(), ("embedding", {"size": 8}), *blocks, "mean_over_time", HEAD))
    watch = Watch("embedding_1", view="Attention", attempt=UserSample({"review": "great zzyzx awful"}))
    for layer, heads in enumerate((4, 2)):
        maps = watcher.look(replace(watch, focus=Focus(attention_layer=layer))).detail
        queries, keys = (
            watcher.look(replace(watch, node=f"{maps.layers[layer]}/{part}", view="Output")).detail.values
            for part in ("query", "key")
        )
        scores = np.einsum("qhf,khf->hqk", queries.reshape(3, heads, -1), keys.reshape(3, heads, -1))
        wanted = np.exp(scores / np.sqrt(8 / heads))
        np.testing.assert_allclose(maps.values, wanted / wanted.sum(axis=2, keepdims=True), rtol=1e-4)
        assert maps.names == maps.labels == ("great", "zzyzx", "awful") and maps.unknown == (1,)
    assert watcher.look(replace(watch, node="transformer_block_2", view="")).detail.layer == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("template", "layers", "shape", "keys"),
    [
        ("tft", 1, (4, 24, 72), ("t−47", "t+24")),
        ("seq2seq-attention", 1, (1, 24, 48), ("t−47", "t")),
        ("transformer", 2, None, None),
    ],
)
def test_the_templates_attention_has_its_layers_heads_and_steps(template, layers, shape, keys):
    graph = api.new(template=template)
    maps = watcher_of(graph).look(Watch(next(iter(graph.nodes)), view="Attention")).detail
    assert len(set(maps.layers)) == layers and maps.values.shape[1:] == (len(maps.labels), len(maps.names))
    np.testing.assert_allclose(maps.values.sum(axis=2), 1, rtol=1e-5)
    if shape:
        assert maps.values.shape == shape and (maps.names[0], maps.names[-1]) == keys and maps.labels[0] == "t+1"


def test_a_point_stands_for_the_sample_that_it_names():
    watcher = watcher_of(chain(PENGUINS, ("dense", {"units": 4}), HEAD))
    seen = watcher.look(Watch("dense_1", sample=17, view="PCA of samples", pages=frozenset({"activations", "try"})))
    example = seen.detail.examples[17]
    np.testing.assert_allclose(seen.detail.probe, seen.detail.values[17, :2], atol=1e-5)
    assert example.place == 17 and example.text.startswith(f"Sample 18: {seen.truth}\n")
    assert f"island: {seen.cells['island']}" in example.text


def test_a_token_leads_to_a_sample_that_has_it():
    watcher = watcher_of(chain(reviews(), ("embedding", {"size": 8}), "mean_over_time", HEAD))
    tokens = watcher.look(Watch("embedding_1", view="PCA of tokens")).detail
    example = tokens.examples[tokens.labels.index("awful")]
    assert "awful" in example.text and "awful" in watcher.look(Watch("table_1", example.place)).detail.names


def autoencoder(source, port, *layers):
    builder = api.GraphBuilder()
    last = data = builder.add(source[0], **source[1])
    for name, settings in layers:
        last = builder.add(name, last, **settings)
    builder.add("squared_error", last, data[port])
    return builder.graph


@pytest.fixture
def coder():
    layers = [("dense", {"units": units, "activation": "tanh"}) for units in (12, 3, 64)]
    return watcher_of(autoencoder(DIGITS, "images", ("flatten", {}), *layers, ("reshape", {"shape": [8, 8, 1]})))


def output(watcher, node, sample):
    return watcher.look(Watch(node, sample, "Output")).detail.values


def test_sliders_start_at_the_samples_code_and_decode_what_they_are_moved_to(coder):
    watch = Watch("dense_1", 3, "Latent sliders")
    decoded = coder.look(watch).detail
    np.testing.assert_allclose([slider.value for slider in decoded.sliders], output(coder, "dense_2", 3), atol=1e-6)
    np.testing.assert_allclose(
        decoded.values, [output(coder, node, 3)[0] for node in ("images_1", "reshape_1")], atol=1e-6
    )
    others = output(coder, "dense_2", 8).tolist()
    assert all(
        -1 <= slider.low <= value <= slider.high <= 1 for slider, value in zip(decoded.sliders, others, strict=True)
    )
    moved = coder.look(replace(watch, focus=Focus(code=(*enumerate(others), (99, 1.0))))).detail
    np.testing.assert_allclose(moved.values[1], output(coder, "reshape_1", 8)[0], atol=1e-6)


def test_a_walk_goes_straight_from_one_samples_code_to_anothers(coder):
    steps = coder.look(Watch("dense_1", 3, "Interpolation", Focus(walk_to=8))).detail.values
    ends = [
        output(coder, node, sample)[0]
        for node, sample in [("images_1", 3), ("reshape_1", 3), ("reshape_1", 8), ("images_1", 8)]
    ]
    np.testing.assert_allclose(steps[[0, 1, -2, -1]], ends, atol=1e-6)
    code = 0.6 * output(coder, "dense_2", 3) + 0.4 * output(coder, "dense_2", 8)
    between = coder.look(Watch("dense_1", 3, "Latent sliders", Focus(code=tuple(enumerate(code.tolist()))))).detail
    np.testing.assert_allclose(steps[3], between.values[1], atol=1e-5)
    assert coder.look(Watch("dense_1", view=OVERVIEW)).view == "Reconstructions"


def test_a_tables_autoencoder_decodes_into_named_features_and_a_classifier_has_no_code():
    table = "table", {"path": "sample:penguins", "target": "species", "ignore": ["island", "sex"]}
    classifier = watcher_of(chain(table, ("dense", {"units": 2}), HEAD))
    features = classifier.look(Watch("table_1")).detail.names
    assert not {"Latent sliders", "Interpolation"} & set(classifier.look(Watch("dense_1")).views)
    graph = autoencoder(table, "features", ("dense", {"units": 2}), ("dense", {"units": len(features)}))
    decoded = watcher_of(graph).look(Watch("dense_1", view="Latent sliders")).detail
    assert (len(decoded.sliders), decoded.names, decoded.labels) == (2, features, ("Original", "Decoded"))


@pytest.mark.slow
def test_a_variational_code_is_the_mean():
    watcher = watcher_of(api.new(template="vae"))
    decoded = watcher.look(Watch("encoder", view="Latent sliders")).detail
    np.testing.assert_allclose([slider.value for slider in decoded.sliders], output(watcher, "encoder", 0), atol=1e-5)
    np.testing.assert_allclose(decoded.values[1], output(watcher, "decoder", 0)[0], atol=1e-5)


def test_the_overview_of_a_gan_is_its_generated_images():
    seen = watcher_of(api.new(template="gan")).look(Watch("judge_real", view=OVERVIEW))
    assert seen.view == "Generated" and seen.detail.values.shape == (24, 8, 8, 1)
    assert seen.detail.values.std(axis=0).min() > 0 and "Latent sliders" not in seen.views
