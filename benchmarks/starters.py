"""What starter networks reach on public data, with nothing tuned by hand."""

import argparse
import statistics
import tempfile
from pathlib import Path

from gradwire.app import api

SEEDS = 3
JOBS = {
    "adult": ("adult/adult.data", {"test_path": "adult/adult.test"}, "accuracy"),
    "sms-spam": ("sms-spam", {}, "accuracy"),
    "eurosat": ("eurosat/train", {"test_path": "eurosat/test"}, "accuracy"),
    "trec": ("trec/TREC.train", {"test_path": "trec/TREC.test"}, "accuracy"),
    "bike-sharing": (
        "bike-sharing",
        {"task": "forecast", "target": "cnt", "known": ["holiday", "workingday"]},
        "q_risk",
    ),
    "auto-mpg": ("auto-mpg/auto-mpg.data", {"target": "c1"}, "r2"),
    "bank-marketing": ("bank-marketing/bank.csv", {"target": "y", "ignore": "duration"}, "roc_auc"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds " + ", ".join(job[0] for job in JOBS.values()))
    parser.add_argument("--no-test", action="store_true", help="leave test data out, as when changing the starter")
    options = parser.parse_args()
    print(
        f"The mean of {SEEDS} seeds (least–most).\n\n| Data | Metric | Validation | Test | Baseline, validation "
        "| Seconds |\n|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, (file, chosen, metric) in JOBS.items():
            settings = {key: value for key, value in chosen.items() if key != "test_path"}
            if "test_path" in chosen and not options.no_test:
                settings["test_path"] = options.folder / chosen["test_path"]
            graph = Path(folder, f"{name}.gradwire")
            api.new(graph, data=options.folder / file, settings=settings)
            results = [api.train(graph, seed=seed, device="cpu") for seed in range(SEEDS)]
            scores = ([result[part][metric] for result in results if part in result] for part in ("validation", "test"))
            cells = [
                f"{statistics.mean(found):.4f} ({min(found):.4f}–{max(found):.4f})" if found else "" for found in scores
            ]
            cells += [f"{results[0]['validation']['baseline'][metric]:.4f}", f"{results[-1]['seconds']:.0f}"]
            print(f"| {name} | {metric} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
