"""Receptive fields, against the pixels that really change an output when they are changed."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.inspection.focus import Focus
from gradwire.app.inspection.probe import ActivationProbe
from gradwire.app.inspection.receptive_fields import receptive_field
from gradwire.app.inspection.watcher import Watch, Watcher
from support.live import Live
from support.samples import HEAD, chain, write_image

HEIGHT, WIDTH = 13, 11


@pytest.fixture
def images():
    random = np.random.default_rng(0)
    for number in range(10):
        write_image(f"noise/{number % 2}/{number}.png", random.integers(0, 255, (HEIGHT, WIDTH, 3), np.uint8))
    return "images", {"path": "noise", "height": HEIGHT, "width": WIDTH}


def conv(**settings):
    return "conv2d", {"filters": 4, **settings}


def probe_of(graph):
    run = Live(graph, steps=1).run
    return ActivationProbe(run.setup, run.loop.store)


def changed_by_pixels(probe, path):
    """For each input pixel, the entries of the output that differ when it is made very bright or very dark."""
    count, batch = HEIGHT * WIDTH, probe.first_samples(1)
    batch = {port: np.repeat(values, count, axis=0) for port, values in batch.items()}
    plain, changed = probe.value(probe.output(path), batch), False
    for push in ([40, 40, 40], [-40, -40, -40], [40, -40, 20], [-40, 40, -20]):
        pushes = np.eye(count, dtype=np.float32).reshape(count, HEIGHT, WIDTH, 1) * np.float32(push)
        changed |= probe.value(probe.output(path), batch | {"images": batch["images"] + pushes}) != plain
    return changed.reshape(HEIGHT, WIDTH, *plain.shape[1:])


def assert_fields_are_right(probe, path):
    changed = changed_by_pixels(probe, path)
    for row, column in np.ndindex(*changed.shape[2:4]):
        if (row + 2 * column) % 3 == 0:
            channel = row % changed.shape[4]
            field = receptive_field(probe.network.graph, probe.output(path), (row, column, channel), "images")
            np.testing.assert_array_equal(field, changed[:, :, row, column, channel], f"at {row}, {column}")


CHAINS = {
    "stride": [conv(stride=2), conv(kernel=[2, 3], stride=[1, 2])],
    "dilation": [conv(dilation=[3, 2]), conv(kernel=2, dilation=2, padding="valid")],
    "gaps": [conv(kernel=1, stride=2), conv(), "batch_norm", "tanh"],
    "padding": [conv(kernel=4, pad=[3, 0, 1, 2]), conv(padding="valid")],
    "groups": [conv(), conv(groups=2, stride=2), conv(groups=4, dilation=2)],
    "pooling": [conv(), ("max_pool", {"size": 3, "padding": "same"}), "average_pool"],
    "adaptive pooling": [conv(), ("adaptive_pool", {"size": [4, 3]})],
    "transposed": [conv(stride=2), ("conv2d_transpose", {"filters": 3})],
    "transposed, valid": [conv(stride=3), ("conv2d_transpose", {"filters": 3, "kernel": 3, "padding": "valid"})],
    "upsampling": ["average_pool", conv(), "upsample", conv(kernel=2)],
    "resizing": [conv(), ("resize", {"height": 7, "width": 17}), "layer_norm"],
    "involution": [conv(kernel=1), ("involution", {"kernel": 3, "stride": 2, "groups": 2, "reduction": 1})],
    "whole image": [conv(), ("group_norm", {"groups": 2})],
}


@pytest.mark.parametrize("case", CHAINS)
def test_the_field_is_the_pixels_that_can_change_the_output(images, case):
    graph = chain(images, *CHAINS[case], "flatten", HEAD, epochs=1)
    assert_fields_are_right(probe_of(graph), graph.incoming["flatten_1"]["input"].source)


def test_branches_add_their_fields_and_joined_channels_keep_their_own(images):
    builder = api.GraphBuilder(epochs=1)
    data = builder.add(images[0], **images[1])
    wide, tall = (builder.add("conv2d", data, filters=2, kernel=kernel) for kernel in ([1, 5], [5, 1]))
    joined = builder.add("concatenate", builder.add("add", wide, tall), wide, id="joined")
    builder.add("cross_entropy", builder.add("dense", builder.add("flatten", joined), units="target"), data["target"])
    probe = probe_of(builder.graph)
    assert_fields_are_right(probe, "joined")
    sizes = [receptive_field(probe.network.graph, probe.output("joined"), (6, 5, at), "images").sum() for at in (0, 3)]
    assert sizes == [9, 5]


def test_an_enlarged_map_of_a_block_comes_with_its_field(images):
    run = Live(chain(images, ("residual_block", {"filters": 16, "stride": 2}), "flatten", HEAD), steps=1).run
    watcher = Watcher(run.setup, run.loop.store)
    maps = watcher.look(Watch("residual_block_1")).detail
    one = watcher.look(Watch("residual_block_1", focus=Focus(pixel=(3.5 / 7, 2.5 / 6), channel=5))).detail
    np.testing.assert_array_equal(one.values, maps.values[..., 5])
    assert one.note == "Receptive field of row 4, column 3: 7×7 pixels" and one.beneath.shape == (HEIGHT, WIDTH, 3)
    changed = changed_by_pixels(ActivationProbe(run.setup, run.loop.store), "residual_block_1")
    np.testing.assert_array_equal(one.receptive_field, changed[:, :, 3, 2].any(axis=-1))
