"""ResNet weights with the names of timm, the same network in PyTorch, and graphs that need no download."""

import numpy as np
import safetensors.numpy

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.nodes.library.resnets import ResNet


def offline(graph):
    """A graph, or a template by its name, in which a pretrained network is a narrow one with weights from a file."""
    graph = api.new(template=graph) if isinstance(graph, str) else graph
    for node in list(graph.nodes.values()):
        if issubclass(kind := graph.registry[node.type], ResNet) and "pretrained" not in node.settings:
            file = write_resnet(f"{node.type}.safetensors", kind.depths, kind.name == "resnet50")
            set_settings(graph, {f"{node.id}.pretrained": file, f"{node.id}.width": 8, f"{node.id}.enlarge_to": 0})
    return graph


def write_resnet(path, depths=(2, 2, 2, 2), bottleneck=False, width=8, seed=0):
    """Random weights that keep the values of a sound size."""
    random, arrays = np.random.default_rng(seed), {}

    def layer(conv, norm, into, out, kernel):
        arrays[f"{conv}.weight"] = random.normal(0, (into * kernel**2) ** -0.5, (out, into, kernel, kernel))
        for name, centre in (("weight", 1), ("bias", 0.2), ("running_mean", 0), ("running_var", 1)):
            arrays[f"{norm}.{name}"] = random.uniform(centre - 0.2, centre + 0.2, out)

    layer("conv1", "bn1", 3, into := width, 7)
    for stage, depth in enumerate(depths):
        inside = width << stage
        forms = [(inside, 1), (inside, 3), (4 * inside, 1)] if bottleneck else [(inside, 3)] * 2
        for place in range(depth):
            block, first = f"layer{stage + 1}.{place}", into
            for number, (out, kernel) in enumerate(forms, start=1):
                layer(f"{block}.conv{number}", f"{block}.bn{number}", into, into := out, kernel)
            if first != into:
                layer(f"{block}.downsample.0", f"{block}.downsample.1", first, into, 1)
    safetensors.numpy.save_file({name: values.astype(np.float32) for name, values in arrays.items()}, path)
    return path


def torch_features(path, pixels, all_stages=False):
    """What the ResNet in a file gives for images×height×width×channels from 0 to 255. It goes by the file alone."""
    import torch
    from torch.nn import functional as F

    held = {name: torch.from_numpy(values) for name, values in safetensors.numpy.load_file(path).items()}

    def layer(x, conv, norm, stride=1):
        weight = held[f"{conv}.weight"]
        x = F.conv2d(x, weight, None, stride, weight.shape[-1] // 2)
        return F.batch_norm(x, *(held[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias")))

    x = torch.from_numpy(pixels).float().permute(0, 3, 1, 2).expand(-1, 3, -1, -1) / 255
    x = (x - torch.tensor([0.485, 0.456, 0.406])[:, None, None]) / torch.tensor([0.229, 0.224, 0.225])[:, None, None]
    x = F.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    means = {}
    for block in sorted({name[:8] for name in held if name.startswith("layer")}):
        stride = 2 if block.endswith(".0") and block != "layer1.0" else 1
        strides = (1, stride, 1) if f"{block}.conv3.weight" in held else (stride, 1)
        y = x
        for number, own in enumerate(strides, start=1):
            y = layer(y.relu(), f"{block}.conv{number}", f"{block}.bn{number}", own)
        if f"{block}.downsample.0.weight" in held:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = (x + y).relu()
        means[block[:6]] = x.mean((2, 3))
    return (torch.cat(list(means.values()), 1) if all_stages else means["layer4"]).numpy()
