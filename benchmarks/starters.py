"""What starter networks reach on public data, with nothing tuned by hand."""

import argparse
import statistics
from pathlib import Path

from command_line import add_options, new_and_train, print_header, print_row, summary
from tf_idf import tf_idf_accuracy

JOBS = {
    "adult": ("--data adult", "accuracy"),
    "sms-spam": ("--data sms-spam", "accuracy"),
    "fashion-mnist": ("--data fashion-mnist", "accuracy"),
    "eurosat": ("--data eurosat", "accuracy"),
    "clinc150": ("--data clinc150", "accuracy"),
    "trec": ("--data trec", "accuracy"),
    "bike-sharing": ("--data bike-sharing --target cnt", "r2"),
    "bike-forecast": ("--data bike-sharing --target cnt --known holiday --known workingday", "q_risk"),
    "auto-mpg": ("--data auto-mpg/auto-mpg.data --target c1", "r2"),
    "bank-marketing": ("--data bank-marketing/bank.csv --ignore duration", "roc_auc"),
}
"""The options of `gradwire new`, and the metric."""

TEXTS = ("sms-spam", "clinc150", "trec")
"""The jobs beside which tf-idf is run."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds " + ", ".join(job[0].split()[1] for job in JOBS.values()))
    add_options(parser, JOBS)
    options = parser.parse_args()
    print(f"The mean of {options.seeds} seeds (least–most).\n")
    print_header("Options of `new`", "Metric", "Validation", "Test", "Baseline, validation", "Seconds")
    for name in options.only or JOBS:
        new, metric = JOBS[name]
        results = new_and_train(new, options, options.folder)
        scores = ([result[part][metric] for result in results if part in result] for part in ("validation", "test"))
        baseline = results[0]["validation"]["baseline"][metric]
        seconds = statistics.mean(result["total_seconds"] for result in results)
        print_row(f"`{new}`", metric, *map(summary, scores), f"{baseline:.4f}", f"{seconds:.0f}")
        if name in TEXTS:
            peer = tf_idf_accuracy(options.folder / name)
            shown = (f"{peer[part]:.4f}" if part in results[0] else "" for part in ("validation", "test"))
            print_row("The same rows: tf-idf and a linear SVM", metric, *shown, "", "")


if __name__ == "__main__":
    main()
