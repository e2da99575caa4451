"""What the templates of published networks reach on the data that they are known for."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from command_line import add_options, new_and_train, print_header, print_row, summary

ETT_COLUMNS = ("HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL", "OT")
ETT_MONTH = 30 * 24


def accuracy(scores: dict, folder: Path) -> dict[str, float]:
    return {"accuracy": scores["accuracy"]}


def standardized_errors(scores: dict, folder: Path) -> dict[str, float]:
    """Turn each column's RMSE into the papers' measure: the MSE in deviations of the first 12 months."""
    path = folder / "etth1/ETTh1.csv"
    spread = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 8), max_rows=12 * ETT_MONTH).std(axis=0)

    def squared(part: dict) -> float:
        return float(np.mean(np.square([part["columns"][name]["rmse"] for name in ETT_COLUMNS] / spread)))

    return {"MSE": squared(scores), "MSE of the last value": squared(scores["baseline"])}


def quantile_scores(scores: dict, folder: Path) -> dict[str, float]:
    return {
        "q-risk": scores["q_risk"],
        "q-risk of last week": scores["baseline"]["q_risk"],
        "share from P10 to P90": scores["coverage"],
    }


@dataclass(frozen=True)
class Job:
    new: str
    """The options of `gradwire new`, besides the template."""
    measure: Callable[[dict, Path], dict[str, float]] = accuracy
    train: str = ""


JOBS = {
    "text-cnn": Job("--data trec"),
    "dlinear": Job(
        f"--data etth1 {' '.join(f'--target {name}' for name in ETT_COLUMNS)} --past 336 --horizon 96 "
        f"--set data.last_line={20 * ETT_MONTH + 1} --set data.validation=0.2 --set data.test=0.2 --set data.season=1",
        standardized_errors,
    ),
    "tft": Job(
        "--data bike-sharing --target cnt --known holiday --known workingday --set data.test=0.15 "
        "--set data.season=168",
        quantile_scores,
    ),
    "involution-net": Job("--data fashion-mnist", train="--epochs 3"),
    "dbn": Job(""),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds trec, etth1, bike-sharing and fashion-mnist")
    add_options(parser, JOBS)
    options = parser.parse_args()
    print(f"The mean of {options.seeds} seeds (least–most).\n")
    print_header("Template", "Measure", "Validation", "Test")
    for template in options.only or JOBS:
        job = JOBS[template]
        results = new_and_train(f"--template {template} {job.new}", options, options.folder, job.train)
        validation, test = (
            [job.measure(result[part], options.folder) for result in results if part in result]
            for part in ("validation", "test")
        )
        for name in validation[0]:
            print_row(template, name, *(summary([run[name] for run in part]) for part in (validation, test)))


if __name__ == "__main__":
    main()
