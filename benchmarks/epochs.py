"""Time whole epochs on the bundled Fashion-MNIST sample: `api.train` beside a plain PyTorch loop.

Both sides read and standardise the files, hold back a tenth, shuffle, follow the same schedule, validate after each
epoch, and score the best weights on the test images. Gradwire also lowers the graph, writes checkpoints and examines
the run. Each draws its own weights and split, so the accuracies are close and not equal.

Sides take turns in fresh processes. Each first trains one epoch that is not timed, which loads its code.
"""

import argparse
import gzip
import json
import math
import os
import statistics
import sys
import tempfile
import time
from importlib import resources, util
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from processes import Failure, machine, pin, print_head, print_row, run, spread

NETWORKS = ("dense", "fashion-cnn")
BATCH, LEARNING_RATE, WARM_UP, HELD_BACK = 64, 0.002, 40, 0.1
SCORING_BATCH = 256
CHANNELS_LAST = "torch, channels last"


def with_gradwire(options: argparse.Namespace, epochs: int, seed: int) -> dict[str, float]:
    from gradwire.app import api

    if options.networks[0] == "dense":
        builder = api.GraphBuilder()
        data = builder.add("images", path="sample:fashion-mnist")
        x = builder.add("flatten", data)
        for units in (256, 128):
            x = builder.add("dense", x, units=units, activation="relu")
        builder.add("cross_entropy", builder.add("dense", x, units="target"), data["target"])
        graph = builder.graph
    else:
        graph = api.new(template="fashion-cnn")
    training = {"batch_size": BATCH, "learning_rate": LEARNING_RATE, "schedule": "cosine", "warm_up": WARM_UP}
    # With another split, the data that the untimed run prepared is not used again.
    settings = {"data.validation": HELD_BACK, "data.split_seed": seed}
    settings |= {f"training.{name}": value for name, value in training.items()}
    with tempfile.TemporaryDirectory() as folder:
        api.save_graph(graph, path := Path(folder, "network.gradwire"))
        began = time.perf_counter()
        result = api.train(
            path, epochs=epochs, seed=seed, device=options.device, threads=options.threads, settings=settings
        )
        whole = time.perf_counter() - began
    return {"whole": whole, "epochs": result["seconds"], "accuracy": result["test"]["accuracy"]}


def read_idx(path: Path) -> NDArray[np.uint8]:
    raw = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(raw, ">u4", raw[3], 4)
    return np.frombuffer(raw, np.uint8, offset=4 + shape.nbytes).reshape(shape).copy()


def torch_network(name: str) -> Any:
    from torch import nn

    def hidden(features: int, units: int) -> list[nn.Module]:
        return [nn.Linear(features, units), nn.ReLU(inplace=True)]

    def stage(channels: int, filters: int) -> list[nn.Module]:
        return [nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2)]

    if name == "dense":
        return nn.Sequential(nn.Flatten(), *hidden(784, 256), *hidden(256, 128), nn.Linear(128, 10))
    return nn.Sequential(*stage(1, 32), *stage(32, 64), nn.Flatten(), *hidden(7 * 7 * 64, 128), nn.Linear(128, 10))


def with_torch(options: argparse.Namespace, epochs: int, seed: int) -> dict[str, float]:
    import torch
    from side_torch import configure
    from torch.nn.functional import cross_entropy

    configure(options.threads)
    torch.manual_seed(seed)
    began, device = time.perf_counter(), options.device
    images, labels, test_images, test_labels = (
        torch.from_numpy(read_idx(options.data / f"{part}-{kind}-ubyte.gz")).to(device)
        for part in ("train", "t10k")
        for kind in ("images-idx3", "labels-idx1")
    )
    images, labels, test_labels = images[:, None].float(), labels.long(), test_labels.long()
    held, rows = torch.randperm(len(images), device=device).tensor_split([round(HELD_BACK * len(images))])
    deviation, mean = torch.std_mean(images[rows])
    images, test_images = (images - mean) / deviation, (test_images[:, None] - mean) / deviation
    validation = images[held], labels[held]

    memory_format = torch.channels_last if options.side == CHANNELS_LAST else torch.contiguous_format
    model = torch_network(options.networks[0]).to(device, memory_format=memory_format)
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    steps = epochs * math.ceil(len(rows) / BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, (step + 1) / WARM_UP) * (1 + math.cos(math.pi * step / steps)) / 2
    )

    @torch.inference_mode()
    def score(x: torch.Tensor, y: torch.Tensor) -> tuple[float, float]:
        scores = torch.cat([model(part) for part in x.split(SCORING_BATCH)])
        return cross_entropy(scores, y).item(), (scores.argmax(1) == y).float().mean().item()

    training_began, least, best = time.perf_counter(), math.inf, {}
    for _ in range(epochs):
        for batch in rows[torch.randperm(len(rows), device=device)].split(BATCH):
            optimizer.zero_grad()
            cross_entropy(model(images.index_select(0, batch)), labels[batch]).backward()
            optimizer.step()
            schedule.step()
        if (loss := score(*validation)[0]) < least:
            least, best = loss, {name: values.clone() for name, values in model.state_dict().items()}
    trained = time.perf_counter() - training_began
    model.load_state_dict(best)
    _, accuracy = score(test_images, test_labels)
    return {"whole": time.perf_counter() - began, "epochs": trained, "accuracy": accuracy}


def compare(network: str, options: argparse.Namespace) -> None:
    """Print a network's rows. Of PyTorch's two memory formats, the faster counts."""
    sides = ["gradwire", "torch", *[CHANNELS_LAST] * (network != "dense")]
    results: dict[str, list[dict[str, float]]] = {side: [] for side in sides}
    data = resources.files("gradwire.resources") / "samples" / "fashion-mnist"
    arguments = [network, f"--data={data}"]
    arguments += [f"--{name}={getattr(options, name)}" for name in ("device", "threads", "epochs")]
    reason = ""
    for _ in range(options.rounds):
        for side in list(results):
            try:
                results[side].append(run(__file__, [*arguments, f"--side={side}"], options.limit))
            except Failure as failure:
                if side == "gradwire":
                    sys.exit(f"{network}: gradwire gave no result ({failure}).")
                reason = str(failure)
                del results[side]

    def figures(rounds: list[dict[str, float]], name: str) -> list[float]:
        return [one[name] for one in rounds]

    ours = results.pop("gradwire")
    theirs = min(results.values(), key=lambda rounds: statistics.median(figures(rounds, "whole")), default=[])
    for name, words in (("whole", "from files to test score"), ("epochs", "epochs alone")):
        cell = spread(figures(theirs, name), figures(ours, name)) if theirs else reason
        print_row(f"{network}, {words}", spread(figures(ours, name)), cell)
    accuracies = (f"{statistics.median(figures(side, 'accuracy')):.1%}" if side else "" for side in (ours, theirs))
    print_row(f"{network}, test accuracy", *accuracies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS), help=", ".join(NETWORKS))
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--limit", type=float, default=300, help="seconds that a process may take")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    parser.add_argument("--data", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.networks if name not in NETWORKS]:
        parser.error(f"there is no network {unknown[0]}; choose from {', '.join(NETWORKS)}")
    if min(options.threads, options.rounds, options.epochs, options.limit) <= 0:
        parser.error("threads, rounds, epochs and limit must be above 0")
    if options.side:
        train = with_gradwire if options.side == "gradwire" else with_torch
        train(options, epochs=1, seed=1)
        print(json.dumps(train(options, options.epochs, seed=0)))
        return

    if not util.find_spec("torch"):
        sys.exit("PyTorch is not installed. Install it with: pip install -c constraints.txt torch")
    pin(options.threads)
    print(machine(options.threads, options.device, ["torch"]))
    caption = f"Seconds for {options.epochs} epochs: median (least–most) of {options.rounds} rounds, and the ratio"
    print_head(f"{caption} to gradwire.", "gradwire", "torch eager")
    for network in options.networks:
        compare(network, options)


if __name__ == "__main__":
    main()
