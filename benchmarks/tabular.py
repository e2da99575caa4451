"""The starter network for tables beside CatBoost with its defaults, on the same files and cores."""

import argparse
import statistics
import time
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
from command_line import add_options, new_and_train, print_header, print_row, summary
from sklearn.metrics import log_loss

HAS_CLASSES = {
    "abalone": False,
    "concrete": False,
    "credit": True,
    "insurance": False,
    "letter": True,
    "power-plant": False,
}
"""Each set is a folder with train.csv and test.csv, whose column "target" is predicted."""


def ours(folder: Path, has_classes: bool, options: argparse.Namespace) -> list[tuple[float, float]]:
    """Return each seed's test error, and the seconds that `new` and `train` took together."""
    results = new_and_train(f"--data {folder.name}", options, folder.parent)
    return [(result["test"]["loss" if has_classes else "rmse"], result["total_seconds"]) for result in results]


def theirs(folder: Path, has_classes: bool, seed: int, threads: int) -> tuple[float, float]:
    """Return CatBoost's test error and seconds. It learns from all of train.csv, and we hold out a validation set."""
    began = time.perf_counter()
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    inputs = list(train.columns.drop("target"))
    # Gradwire does not score test rows that repeat a training row's inputs, so neither does its peer.
    test = test[~test.set_index(inputs).index.isin(train.set_index(inputs).index)]
    known, truth = train.pop("target"), test.pop("target")
    categories = [name for name in train if not pd.api.types.is_numeric_dtype(train[name])]
    kind = catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor
    model = kind(random_seed=seed, thread_count=threads, verbose=False, allow_writing_files=False)
    model.fit(train, known, cat_features=categories)
    if has_classes:
        error = log_loss(truth, model.predict_proba(test), labels=model.classes_)
    else:
        error = np.sqrt(np.mean((model.predict(test) - truth) ** 2))
    return float(error), time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds " + ", ".join(HAS_CLASSES))
    add_options(parser, HAS_CLASSES)
    options = parser.parse_args()
    if options.no_test:
        parser.error("this comparison is on the test files")
    print(f"Test RMSE or log loss, as the mean of {options.seeds} seeds. CatBoost {catboost.__version__}.\n")
    print_header("Data", "Gradwire", "CatBoost", "Error ratio", "Gradwire, s", "CatBoost, s")
    ratios = []
    for name in options.only or HAS_CLASSES:
        folder, has_classes = options.folder / name, HAS_CLASSES[name]
        trees = [theirs(folder, has_classes, seed, options.threads) for seed in range(options.seeds)]
        sides = ours(folder, has_classes, options), trees
        errors = [[error for error, _ in runs] for runs in sides]
        seconds = [f"{statistics.mean(taken for _, taken in runs):.1f}" for runs in sides]
        ratios.append(statistics.mean(errors[0]) / statistics.mean(errors[1]))
        print_row(name, *map(summary, errors), f"{ratios[-1]:.3f}", *seconds)
    print(f"\nThe geometric mean of the ratios is {statistics.geometric_mean(ratios):.3f}.")


if __name__ == "__main__":
    main()
