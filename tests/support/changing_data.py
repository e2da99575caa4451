"""Small data sets of each kind, the ways in which they change, and the ways in which training goes on with them."""

import csv
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from gradwire.app import api
from gradwire.app.authoring.graphs import copy_of, set_settings
from gradwire.app.runs.launcher import Launcher
from support.samples import chain

WORDS = [f"{first}{second}" for first in "bcdfghklmnprstvz" for second in ("ar", "el", "im", "ox", "un")]
HEAD = "dense", {"units": "target"}


def write_rows(path, rows):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return str(Path(path).absolute())


@dataclass
class Kind:
    """`row` makes a row, which with `novel` brings a name that the others lack. Labels are coin flips."""

    random: np.random.Generator
    count: int = 240
    training: dict = field(default_factory=lambda: {"learning_rate": 0.01, "batch_size": 32, "schedule": "cosine"})

    def rows(self, count, novel=False):
        return [self.row(novel) for _ in range(count)]

    def label(self, novel):
        return "aardvark" if novel and self.random.random() < 0.3 else str(self.random.choice(["cat", "dog"]))

    def write(self, name, rows):
        return write_rows(f"{name}.csv", rows)


class Table(Kind):
    def row(self, novel):
        numbers = {f"x{place}": round(self.random.normal(3 * novel + place), 4) for place in range(20)}
        colour = "amber" if novel else str(self.random.choice(["blue", "green", "red"]))
        return numbers | {"colour": colour, "y": self.label(novel)}

    def graph(self, path):
        layers = ("dense", {"units": 96, "activation": "relu"}), HEAD
        return chain(("table", {"path": path, "target": "y"}), *layers, **self.training)


class Text(Kind):
    def row(self, novel):
        words = [*self.random.choice(WORDS, 6), *(["aaa", "aab"] if novel else [])]
        return {"text": " ".join(self.random.permutation(words)), "y": self.label(novel)}

    def graph(self, path):
        builder = api.GraphBuilder(**self.training)
        data = builder.add("table", path=path, target="y", types={"text": "text"}, features=False)
        last = builder.add("embedding", data["text"], size=16)
        last = builder.add("conv1d", last, filters=48, kernel=3, activation="relu")
        last = builder.add("dense", builder.add("max_over_time", last), units="target")
        builder.add("cross_entropy", last, data["target"])
        return builder.graph


class Images(Kind):
    def row(self, novel):
        return {"pixels": self.random.integers(0, 256 if novel else 200, (8, 8), np.uint8), "y": self.label(novel)}

    def write(self, name, rows):
        """The files are numbered, so that a shuffle renames them."""
        for place, row in enumerate(rows):
            Path(name, row["y"]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(row["pixels"]).save(Path(name, row["y"], f"{place:04}.png"))
        return name

    def graph(self, path):
        layers = ("flatten", {}), ("dense", {"units": 64, "activation": "relu"}), HEAD
        return chain(("images", {"path": path, "validation": 0.2}), *layers, **self.training)


class Series(Kind):
    """White noise. New rows come later than all before."""

    time = 0

    def row(self, novel):
        self.time += 1
        weather = "fog" if novel else str(self.random.choice(["rain", "sun"]))
        noise = {f"x{place}": round(self.random.normal(), 4) for place in range(3)}
        return {"t": self.time, **noise, "weather": weather, "y": round(self.random.normal(), 4)}

    def graph(self, path):
        builder = api.GraphBuilder(**self.training)
        data = builder.add("series", path=path, target="y", time="t", past=8, horizon=1, validation=0.2)
        last = builder.add("dense", builder.add("flatten", data["past"]), units=96, activation="relu")
        builder.add(
            "squared_error", builder.add("dense_to_steps", last, data["future"], units="target"), data["target"]
        )
        return builder.graph


KINDS = {"table": Table, "text": Text, "images": Images, "series": Series}


def changed(kind, rows, change):
    """The rows after a change, and the data settings that go with it."""
    random = kind.random
    if change == "added":
        return [*kind.rows(30), *rows], {}
    if change == "new names":
        return [*kind.rows(60, novel=True), *rows], {}
    if change == "removed":
        return rows[: -len(rows) // 8] if isinstance(kind, Series) else [r for r in rows if random.random() > 0.1], {}
    if change == "shuffled":
        return [dict(reversed(rows[place].items())) for place in random.permutation(len(rows))], {}
    if change == "copied":
        return [*rows, *rows[: 3 if isinstance(kind, Series) else None]], {}
    settings = {"share": {"validation": 0.5}, "seed": {"split_seed": 5}, "folds": {"folds": 2, "fold": 2}}[change]
    return rows, {f"data.{name}": value for name, value in settings.items()}


class Trained:
    """A finished run, from whose last weights training goes on in one of several ways."""

    def __init__(self, graph, epochs):
        set_settings(graph, {"training.epochs": epochs})
        api.save_graph(graph, "g.gradwire")
        self.graph, self.epochs = graph, epochs
        self.run = Launcher("numpy").begin(copy_of(graph), Path("g.runs"))
        self.finish()
        self.run.model(best=False).save("last.gwmodel")

    def finish(self):
        while not self.run.loop.finished:
            self.run.advance()

    def go_on(self, way, settings, epochs=1):
        """Gives the result of the run that has gone on."""
        total = {"training.epochs": self.epochs + epochs}
        if way == "live edit":
            set_settings(edited := copy_of(self.graph), settings | total)
            self.run.edit(edited)
            self.finish()
            return self.run.close()
        self.run.close()
        if way == "resume":
            return api.train("g.gradwire", resume="1", settings=settings | total, device="numpy")
        if way == "branch":
            return api.train("g.gradwire", resume="1", from_step=10**9, settings=settings | total, device="numpy")
        if way == "model":
            return api.train("last.gwmodel", epochs=epochs, settings=settings, device="numpy")
        start = {"training.start_from": str(Path("last.gwmodel").absolute())}
        return api.train("g.gradwire", epochs=epochs, settings=settings | start, device="numpy")


WAYS = ("resume", "live edit", "branch", "model", "start_from")


def last_model(result):
    return api.load_model(Path(result["run"], "checkpoints", "last.gwmodel"))
