"""Train the first four templates as they ship, over several seeds, and print what they reach."""

import argparse
import statistics
import tempfile
from pathlib import Path

from gradwire.app import api


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fashion-mnist", metavar="FOLDER", help="the full set's IDX files, for one more row")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    jobs = [(template, None) for template in ("spirals", "penguins", "digits", "fashion-cnn")]
    jobs += [("fashion-cnn", options.fashion_mnist)] if options.fashion_mnist else []

    print(f"Accuracy in percent for the seeds 0 to {options.seeds - 1}, and the median time.\n")
    print("| Template | Data | Validation | Test | Seconds |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for template, data in jobs:
            graph = Path(folder, f"{template}.gradwire")
            api.new(graph, template=template, overwrite=True)
            results = [api.train(graph, data=data, seed=seed, device="cpu") for seed in range(options.seeds)]
            validation, test = (
                ", ".join(f"{100 * result[part]['accuracy']:.1f}" for result in results if part in result)
                for part in ("validation", "test")
            )
            seconds = statistics.median(result["seconds"] for result in results)
            print(
                f"| {template} | {'full' if data else 'sample'} | {validation} | {test} | {seconds:.3g} |", flush=True
            )


if __name__ == "__main__":
    main()
