"""What the templates of published networks reach on the data that they are known for."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import numpy as np

from gradwire.app import api

ETT_MONTH = 30 * 24


def of_data(**settings):
    return {f"data.{name}": value for name, value in settings.items()}


def accuracy(scores):
    return {"accuracy": scores["accuracy"]}


def rewrite(graph, **changes):
    content = json.loads(graph.read_text(encoding="utf-8"))
    graph.write_text(json.dumps(content | {key: change(content[key]) for key, change in changes.items()}))


def text_cnn(graph, data):
    settings = of_data(target="label", ignore=["fine_label"], validation=0.1)
    return {"data": data / "trec/TREC.train", "test_data": data / "trec/TREC.test", "settings": settings}, accuracy


def dlinear(graph, data):
    """12, 4 and 4 months of 30 days. Errors are in deviations of the training rows."""
    header, *rows = (data / "etth1/ETTh1.csv").read_text().splitlines()
    (path := graph.with_name("ETTh1.csv")).write_text("\n".join([header, *rows[: 20 * ETT_MONTH]]))
    time, *columns = header.split(",")
    spread = np.loadtxt(rows[: 12 * ETT_MONTH], delimiter=",", usecols=range(1, 8)).std(axis=0)
    settings = of_data(target=columns, time=time, series=[], ignore=[], past=336, horizon=96, season=1)
    settings |= of_data(validation=0.2, test=0.2) | {"targets.stop": len(columns)}

    def squared(scores):
        return float(np.mean(np.square([scores["columns"][name]["rmse"] for name in columns] / spread)))

    return {"data": path, "settings": settings}, lambda scores: {
        "MSE": squared(scores),
        "MSE of the last value": squared(scores["baseline"]),
    }


def tft(graph, data):
    rewrite(graph, wires=lambda wires: [wire for wire in wires if wire["source_port"] != "static"])
    settings = of_data(target="cnt", time=["dteday", "hr"], series=[], ignore=["instant"], season=168)
    settings |= of_data(known=["holiday", "workingday"], repeat=True, scaling="window") | {"tft_1.with_static": False}
    return {"data": data / "bike-sharing/hour.csv", "settings": settings}, lambda scores: {
        "q-risk": scores["q_risk"],
        "q-risk of last week": scores["baseline"]["q_risk"],
        "share from P10 to P90": scores["coverage"],
    }


def involution_net(graph, data):
    return {"data": data / "fashion-mnist", "epochs": 3}, accuracy


def reconstruction_errors(graph, seed):
    """Each RBM's, before and after its own stage, from losses that no stage trains on."""
    fed, watched = {"rbm_1": "flatten_1", "rbm_2": "rbm_1"}, graph.with_name("watched.gradwire")
    watched.write_bytes(graph.read_bytes())
    nodes = [{"id": f"{rbm}_error", "type": "squared_error"} for rbm in fed]
    wires = [
        {"source": source, "source_port": port, "target": f"{rbm}_error", "target_port": role}
        for rbm, feed in fed.items()
        for source, port, role in ((rbm, "reconstruction", "prediction"), (feed, "output", "target"))
    ]
    rewrite(watched, nodes=lambda own: own + nodes, wires=lambda own: own + wires)
    lines = Path(api.train(watched, seed=seed, device="cpu")["run"], "metrics.jsonl").read_text().splitlines()
    epochs = [entry["validation"]["heads"] for entry in map(json.loads, lines) if "validation" in entry]
    quarter = len(epochs) // 4
    return {
        f"{rbm}, error {when}": epochs[epoch][f"{rbm}_error"]["loss"]
        for rbm, ends in (("rbm_1", (0, quarter - 1)), ("rbm_2", (quarter - 1, 2 * quarter - 1)))
        for when, epoch in zip(("at first", "pre-trained"), ends, strict=True)
    }


JOBS = {
    "text-cnn": text_cnn,
    "dlinear": dlinear,
    "tft": tft,
    "involution-net": involution_net,
    "dbn": lambda graph, data: ({}, accuracy),
}


def summary(values):
    return f"{statistics.mean(values):.4f}" + f" ({min(values):.4f}–{max(values):.4f})" * (max(values) > min(values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds trec, etth1, bike-sharing and fashion-mnist")
    parser.add_argument("--only", choices=JOBS, action="append")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-test", action="store_true", help="show no test scores, as when choosing settings")
    options = parser.parse_args()
    print(f"The mean of {options.seeds} seeds (least–most).\n")
    print("| Template | Measure | Validation | Test |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for template in options.only or JOBS:
            api.new(graph := Path(folder, f"{template}.gradwire"), template=template)
            arguments, measure = JOBS[template](graph, options.folder)
            validation, test = [], []
            for seed in range(options.seeds):
                result = api.train(graph, seed=seed, device="cpu", **arguments)
                more = reconstruction_errors(graph, seed) if template == "dbn" else {}
                validation.append(measure(result["validation"]) | more)
                test += [measure(result["test"])] if "test" in result and not options.no_test else []
            for name in validation[0]:
                cells = (summary([run[name] for run in part]) if part else "" for part in (validation, test))
                print(f"| {template} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
