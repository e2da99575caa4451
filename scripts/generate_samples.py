"""Remake the made-up data in resources/samples: python scripts/generate_samples.py"""

import csv
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

SAMPLES = Path(__file__).parents[1] / "resources" / "samples"

THINGS = ("food", "service", "room", "view", "music", "coffee", "bread", "garden", "price", "soup", "bed", "terrace")
JUDGEMENTS = (
    ("bad", "awful", "poor", "dreadful", "disappointing", "terrible", "unpleasant", "miserable"),
    ("good", "lovely", "great", "excellent", "pleasant", "wonderful", "delightful", "superb"),
)
OPENINGS = ("", "", "", "Honestly, ", "On our last visit ", "To my mind ", "We came on a Sunday and ", "As before, ")
DEGREES = ("", "", "very ", "really ", "so ")
COLORS = (
    (220, 30, 30),
    (30, 160, 60),
    (30, 60, 200),
    (245, 220, 40),
    (245, 245, 245),
    (15, 15, 15),
    (245, 130, 20),
    (140, 40, 170),
    (90, 210, 230),
    (128, 128, 128),
)


def write_table(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (SAMPLES / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write_arrays(name: str, images: np.ndarray, labels: np.ndarray) -> None:
    (SAMPLES / name).mkdir(exist_ok=True)
    np.savez_compressed(SAMPLES / name / f"{name}.npz", images=images, labels=labels)


def reviews(random: np.random.Generator) -> None:
    """A "not" turns a judgement round, and what follows "but" wins, so that the order of the words matters."""

    def pick(words: Sequence[str]) -> str:
        return words[random.integers(len(words))]

    def clause(pleased: bool) -> str:
        negated = bool(random.random() < 0.4)
        return f"the {pick(THINGS)} was {'not ' * negated}{pick(DEGREES)}{pick(JUDGEMENTS[pleased != negated])}"

    rows: dict[str, str] = {}
    while len(rows) < 2000:
        pleased = len(rows) % 2 == 1
        lead = pick(("", f"{clause(pleased)} and ", f"{clause(not pleased)}, but "))
        text = f"{pick(OPENINGS)}{lead}{clause(pleased)}."
        rows[text[0].upper() + text[1:]] = "positive" if pleased else "negative"
    write_table("reviews", ("text", "opinion"), rows.items())


def demand(random: np.random.Generator) -> None:
    """Twelve weeks of hours in two shops: a daily and a weekly rhythm, days of promotion, weather and noise."""
    hours, start, rows = np.arange(12 * 7 * 24), datetime(2024, 1, 1), []
    weather = np.interp(hours, hours[::48], random.normal(0, 4, len(hours[::48])))
    temperature = 10 + weather - 3 * np.cos(2 * np.pi * (hours - 3) / 24)
    for shop, size, peak, weekend in (("harbour", 60, 14, 1.3), ("station", 90, 9, 0.7)):
        promotion = np.repeat(random.random(len(hours) // 24) < 0.2, 24).astype(int)
        daily = 1 + 0.6 * np.cos(2 * np.pi * (hours - peak) / 24)
        weekly = np.where(hours // 24 % 7 >= 5, weekend, 1)
        sales = random.poisson(size * daily * weekly * (1 + 0.4 * promotion) * (1 + 0.02 * weather))
        for hour in range(len(hours)):
            time = f"{start + timedelta(hours=hour):%Y-%m-%d %H:%M}"
            rows.append((time, shop, promotion[hour], f"{temperature[hour]:.1f}", sales[hour]))
    write_table("demand", ("time", "shop", "promotion", "temperature", "sales"), rows)


def shapes(random: np.random.Generator) -> None:
    """A disc (1) and a square (2) of any brightness on a grainy ground (0). Only its outline tells which is which."""
    count, side = 400, 32
    images, masks = np.zeros((count, side, side)), np.zeros((count, side, side), np.uint8)
    down, across = np.mgrid[:side, :side]
    for image, mask in zip(images, masks, strict=True):
        for label in random.permutation([1, 2]):
            while True:
                radius = random.uniform(4, 7)
                y, x = random.uniform(radius, side - 1 - radius, 2)
                distance = np.hypot(down - y, across - x) if label == 1 else np.maximum(abs(down - y), abs(across - x))
                if mask[distance <= radius].astype(bool).mean() < 0.1:
                    break
            image[distance <= radius], mask[distance <= radius] = random.uniform(4, 12), label
    write_arrays("shapes", (16 * (images.round() + random.integers(4, size=images.shape))).astype(np.uint8), masks)


def flags(random: np.random.Generator) -> None:
    """Three upright bands of ten colours make 1,000 classes. A label's digits are the colours."""
    labels = np.tile(np.arange(1000, dtype=np.int16), 7)
    images = np.zeros((len(labels), 32, 32, 3), np.uint8)
    for image, label in zip(images, labels, strict=True):
        colors = np.array([COLORS[int(digit)] for digit in f"{label:03}"]) + random.integers(-10, 11, (3, 3))
        image[:] = colors[np.searchsorted([random.integers(8, 13), random.integers(19, 24)], np.arange(32))]
    write_arrays("flags", images, labels)


if __name__ == "__main__":
    for seed, make in enumerate((reviews, demand, shapes, flags)):
        make(np.random.default_rng(seed))
