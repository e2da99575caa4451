"""What the templates reach on their samples, as they ship."""

import argparse
import shlex
from pathlib import Path

from command_line import add_options, new_and_train, print_header, print_row, summary

FIRST = ("spirals", "penguins", "digits", "fashion-cnn")
OTHERS = ("glu-tabular", "highway", "dbn", "resnet", "involution-net", "text-cnn", "lstm", "transformer")
METRICS = dict.fromkeys((*FIRST, *OTHERS), "accuracy") | {
    "autoencoder": "loss",
    "vae": "loss",
    "unet": "iou",
    "dlinear": "rmse",
    "seq2seq-attention": "rmse",
    "tft": "rmse",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="all that train in minutes, and not just the first four")
    parser.add_argument(
        "--fashion-mnist", type=Path, metavar="FOLDER", help="the full set's IDX files, for one more row"
    )
    add_options(parser, METRICS)
    options = parser.parse_args()
    templates = options.only or (METRICS if options.all else FIRST)
    jobs = [(f"--template {template}", METRICS[template], None) for template in templates]
    if folder := options.fashion_mnist:
        jobs.append((f"--template fashion-cnn --data {shlex.quote(folder.name)}", "accuracy", folder.parent))

    print(f"The mean of {options.seeds} seeds (least–most).\n")
    print_header("Options of `new`", "Metric", "Validation", "Test")
    for new, metric, folder in jobs:
        results = new_and_train(new, options, folder)
        scores = ([result[part][metric] for result in results if part in result] for part in ("validation", "test"))
        print_row(f"`{new}`", metric, *map(summary, scores))


if __name__ == "__main__":
    main()
