"""What the templates `transfer` and `text-transfer` reach with nothing else set, and how long it all takes."""

import argparse
import statistics
from pathlib import Path

from command_line import add_options, new_and_train, print_header, print_row, summary

from gradwire.app.authoring.starters.pretrained_offer import FOR_PHOTOS, FOR_TEXT
from gradwire.nodes.data.pretrained.hub import fetch

JOBS = {"eurosat": FOR_PHOTOS, "clinc150": FOR_TEXT, "trec": FOR_TEXT}
"""The template for each data set."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds a folder for each of {', '.join(JOBS)}")
    add_options(parser, JOBS)
    options = parser.parse_args()
    print(f"Accuracy, as the mean of {options.seeds} seeds (least–most).\n")
    print_header("Options of `new`", "Validation", "Test", "Seconds")
    for name in options.only or JOBS:
        offer = JOBS[name]
        fetch(offer.model)  # The download is not timed.
        new = f"--data {name} --template {offer.template}"
        results = new_and_train(new, options, options.folder)
        scores = ([result[part]["accuracy"] for result in results if part in result] for part in ("validation", "test"))
        seconds = statistics.mean(result["total_seconds"] for result in results)
        print_row(f"`{new}`", *map(summary, scores), f"{seconds:.0f}")


if __name__ == "__main__":
    main()
