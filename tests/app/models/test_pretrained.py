"""The ResNet blocks, their weights, and the template that fine-tunes one."""

import json
import os
import time
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring import blocks
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.cli.commands import app
from gradwire.app.export.request import ExportRequest
from gradwire.app.runs.launcher import Launcher
from gradwire.app.worker import messages
from gradwire.app.worker.channel import CLOSED, Channel
from gradwire.app.worker.server import Server
from gradwire.nodes.data import describe
from gradwire.nodes.document import graph_to_data
from gradwire.nodes.lowering import analyze
from gradwire.nodes.runtime.progress import Cancelled, listening
from support.exports import public_model
from support.live import Live
from support.pretrained import offline, torch_features, write_resnet
from support.samples import HEAD, chain, same_weights, write_photos

PHOTOS = "images", {"path": "photos", "validation": 0.25}


def features_of(kind, shape, **settings):
    """Some images, and what the block gives for them in an untrained model."""
    pixels = np.random.default_rng(0).integers(0, 200, (10, *shape), np.uint8)
    np.savez("images.npz", x=pixels, y=np.arange(10) % 2)
    builder = api.GraphBuilder()
    data = builder.add("images", path="images.npz", scaling=settings.pop("scaling", "standard"))
    features = builder.add(kind, builder.add("random_flip", data), **settings)
    builder.add("cross_entropy", builder.add("dense", features, units="target"), data["target"])
    builder.add("output", features, id="features")
    return pixels, public_model(ExportRequest(builder.graph, None, "").model).predict("images.npz", device="numpy")[
        "features"
    ]


@pytest.mark.parametrize(
    ("kind", "shape", "scaling"), [("resnet18", (45, 38, 3), "standard"), ("resnet50", (20, 36, 1), "unit")]
)
def test_features_match_pytorch(kind, shape, scaling, torch):
    file = write_resnet("w.safetensors", *(((3, 4, 6, 3), True) if kind == "resnet50" else ()))
    pixels, ours = features_of(kind, shape, pretrained=file, width=8, scaling=scaling)
    np.testing.assert_allclose(ours, torch_features(file, pixels), atol=1e-5 * ours.max())


@pytest.mark.parametrize("kind", ["resnet18", "resnet50"])
@pytest.mark.slow
def test_the_published_weights_match_pytorch(kind, torch, published):
    pixels, ours = features_of(kind, (64, 48, 3), pretrained=(file := published(kind)))
    np.testing.assert_allclose(ours, torch_features(file, pixels), atol=1e-4 * ours.max())


@pytest.mark.parametrize(("count", "batch"), [(12, 2), (50, 7), (250, 32)])
def test_few_photos_get_small_batches(count, batch):
    assert api.new(template="transfer", data=write_photos(count=count, side=8)).training["batch_size"] == batch


def test_small_images_are_enlarged_in_proportion_and_every_stage_can_give_features(torch):
    pixels, ours = features_of(
        "resnet18", (20, 17, 3), pretrained=write_resnet("w.safetensors"), width=8, enlarge_to=40, gives="all_stages"
    )
    planes = torch.from_numpy(pixels).float().permute(0, 3, 1, 2)
    larger = torch.nn.functional.interpolate(planes, (40, 34), mode="bilinear")
    np.testing.assert_allclose(
        ours, torch_features("w.safetensors", larger.permute(0, 2, 3, 1).numpy(), True), atol=1e-4
    )


def test_checking_needs_no_weights_and_training_offline_says_what_to_do():
    graph = api.new(template="transfer", data=write_photos())
    checked = api.check(graph)
    assert (checked["problems"], checked["parameters"]) == ([], 11_176_512 + 961 * 2)
    assert api.check(chain(PHOTOS, "resnet50", HEAD))["parameters"] == 23_508_032 + 2049 * 2
    with pytest.raises(
        api.GradwireError, match=r"resnet: The model timm/resnet18\.a1_in1k .* cannot be reached.*https"
    ):
        Launcher("numpy").begin(graph, Path("runs"))
    assert not Path("runs").exists()


def test_a_download_shows_progress_and_can_be_cancelled(monkeypatch):
    def download(name, file, revision, local_files_only=False, tqdm_class=None):
        if local_files_only:
            raise huggingface_hub.errors.LocalEntryNotFoundError("not in the cache")
        with tqdm_class(total=200, initial=50, desc=file) as bar:
            bar.update(50)
            bar.update(100)
        return "w.safetensors"

    def cancel(stage, share):
        if stage.startswith("Downloading") and share:
            raise Cancelled

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    write_photos(), write_resnet("w.safetensors")
    api.save_graph(graph := chain(PHOTOS, ("resnet18", {"pretrained": "hub:a/b", "width": 8}), HEAD), "g.gradwire")
    assert json.loads(Path("g.gradwire").read_text())["nodes"][1]["settings"]["pretrained"] == "hub:a/b"
    Launcher("numpy", on_progress=(told := []).append).begin(graph, Path("runs")).close()
    assert [stage for stage in told if "a/b" in stage] == [f"Downloading a/b{end}" for end in ("", ", 50%", ", 100%")]
    with listening(cancel), pytest.raises(Cancelled):
        assert ExportRequest(graph, None, "").model
    assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"


def test_stop_ends_the_download_that_a_live_edit_waits_for(monkeypatch):
    def download(name, file, revision, local_files_only=False, tqdm_class=None):
        if local_files_only:
            raise huggingface_hub.errors.LocalEntryNotFoundError("not in the cache")
        window.send(messages.Stop())
        with tqdm_class(total=2000) as bar:
            for _ in range(2000):
                time.sleep(0.005)
                bar.update(1)
        return write_resnet("w.safetensors", width=64)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    write_photos()
    there, back = ([os.fdopen(end, mode) for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True)] for _ in range(2))
    window, worker = Channel(back[0], there[1]), Channel(there[0], back[1])
    server = Server(worker)
    server.handle(messages.Start(graph_to_data(chain(PHOTOS, "flatten", HEAD)), Path("runs"), "numpy", True))
    server.handle(messages.ApplyEdit(graph_to_data(chain(PHOTOS, "resnet18", HEAD)), {}, {}))
    assert worker.receive() == [messages.Stop()] and "resnet18_1" not in server.driver.run.graph.nodes
    server.driver.end()
    for channel in (window, worker):
        channel.close()
    window.join(5)
    events = [one[1] for one in window.receive() if one is not CLOSED]
    assert messages.EditRejected("resnet18_1: The download was stopped.") in events


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (lambda: write_resnet("w.safetensors", width=4), "conv1.weight is 4×3×7×7, and 8×3×7×7 is needed"),
        (lambda: write_resnet("w.safetensors", (2, 2, 2, 1)), "stage_4_2/first: it has no layer4.1.conv1.weight"),
        (lambda: "photos/red/0.png", "not a safetensors file"),
        (lambda: "missing.safetensors", "does not exist"),
        (lambda: "hub:no/such/name", "Write hub:OWNER/NAME"),
    ],
)
def test_a_file_that_does_not_fit_is_named(file, said):
    write_photos()
    with pytest.raises(api.GradwireError, match=said):
        api.train(chain(PHOTOS, ("resnet18", {"pretrained": file(), "width": 8}), HEAD), device="numpy")


@pytest.mark.slow
def test_the_template_trains_the_head_and_then_all_and_goes_on_without_the_file():
    graph = offline(api.new(template="transfer", data=write_photos()))
    set_settings(graph, {"training.batch_size": 9, "training.epochs": 10, "training.warm_up": 0})
    first, epochs = ExportRequest(graph, None, "").model.weights, graph.training["epochs"]
    live = Live(graph, 0)
    while live.run.loop.stage == 0:
        before = live.state.weights
        live.go(1)
    assert {name for name, values in before.items() if not np.array_equal(values, first[name])} == {
        "head/weight",
        "head/bias",
    }
    result = live.run.close()
    whole = api.train(graph, "whole.gwmodel", device="numpy")
    changed = {name for name, values in live.state.weights.items() if not np.array_equal(values, first[name])}
    assert {"resnet/stem/weight", "resnet/stage_4_2/second_norm/gain"} <= changed
    assert not [name for name in changed if name.endswith(("mean", "variance"))]

    Path("resnet18.safetensors").unlink()
    api.train(graph, "resumed.gwmodel", resume=result["run"], epochs=epochs)
    assert same_weights(*(api.load_model(f"{name}.gwmodel").weights for name in ("whole", "resumed")))
    assert api.replay(whole["run"])["identical"]
    assert api.evaluate("whole.gwmodel", "photos", device="numpy")["accuracy"] == 1


@pytest.mark.slow
def test_a_live_edit_brings_the_weights_and_undoing_it_the_trained_ones():
    write_photos(), write_resnet("a.safetensors"), write_resnet("b.safetensors", seed=1)
    files = [str(Path(f"{name}.safetensors").absolute()) for name in "ab"]
    stems = [
        ExportRequest(chain(PHOTOS, ("resnet18", {"pretrained": file, "width": 8}), HEAD), None, "").model.weights
        for file in files
    ]
    stem, live = "resnet18_1/stem/weight", Live(chain(PHOTOS, "global_average_pool", HEAD, batch_size=6), 1)
    live.insert("images_1", "resnet18", pretrained=files[0], width=8, gives="maps")
    np.testing.assert_array_equal(live.state.weights[stem], stems[0][stem])
    live.go(2)
    trained = live.state.weights[stem]
    live.set({"resnet18_1.pretrained": files[1]})
    np.testing.assert_array_equal(live.state.weights[stem], stems[1][stem])
    live.set({"resnet18_1.pretrained": files[0]})
    assert np.array_equal(live.state.weights[stem], trained) and not np.array_equal(trained, stems[0][stem])
    with pytest.raises(api.GradwireError, match="does not exist"):
        live.set({"resnet18_1.pretrained": "missing.safetensors"})
    live.go(1)
    assert api.replay(live.run.close()["run"])["identical"]


def test_an_ungrouped_network_is_still_pretrained():
    write_photos()
    graph = offline(chain(PHOTOS, "resnet18", HEAD))
    before = ExportRequest(graph, None, "").model.weights
    graph.apply(blocks.ungroup(graph, "resnet18_1", analyze(graph, describe))[0])
    after = ExportRequest(graph, None, "").model.weights
    np.testing.assert_array_equal(after["stage_3_1/shortcut/weight"], before["resnet18_1/stage_3_1/shortcut/weight"])


def test_the_starter_offers_it_for_photos_alone():
    def offered(*arguments):
        return "--template transfer" in CliRunner().invoke(app, ["new", "g.gradwire", "--overwrite", *arguments]).stderr

    assert offered("--data", write_photos())
    assert not offered("--data", "sample:digits") and not offered("--data", "photos", "--template", "transfer")


def test_large_photos_keep_more_of_their_size():
    for file in Path(write_photos(count=3)).glob("*/*.png"):
        Image.open(file).resize((400, 300)).save(file)
    shapes = (api.check(api.new(template=name, data="photos"))["nodes"][0]["shapes"] for name in (None, "transfer"))
    assert [found["images"] for found in shapes] == [[72, 96, 3], [120, 160, 3]]
