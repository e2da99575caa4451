"""Small data of the forms that people bring, and what they do with any of it in the window."""

import csv
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from support.samples import write_csv, write_image

LANDS = ("Forest", "Pasture", "River", "Town")


def write_calls(path="bank.csv", rows=1500):
    """With semicolons and quotes. Few say yes, and `duration` all but gives that away."""
    random = np.random.default_rng(0)
    age, balance = random.integers(18, 90, rows), random.normal(1400, 900, rows).round().astype(int)
    job, before = random.choice(["admin.", "student", "retired"], rows), random.choice(["failure", "success"], rows)
    pull = (age - 54) / 20 + (job == "student") + 1.5 * (before == "success") + random.logistic(0, 0.6, rows)
    y = np.where(pull > np.quantile(pull, 0.88), "yes", "no")
    duration = random.integers(10, 500, rows) + 300 * (y == "yes")
    columns = {"age": age, "job": job, "balance": balance, "duration": duration, "poutcome": before, "y": y}
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=";", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([list(columns), *zip(*(values.tolist() for values in columns.values()), strict=True)])
    return Path(path).absolute()


def write_lands(folder="lands", count=60):
    """Each class has its colour, but a third of the pastures look like forests."""
    random = np.random.default_rng(0)
    colors = dict(zip(LANDS, ((20, 110, 20), (170, 190, 30), (20, 50, 190), (190, 60, 60)), strict=True))
    for part, size in (("train", count), ("test", 5)):
        for name in LANDS:
            for number in range(size):
                looks = "Forest" if (part, name, number % 3) == ("train", "Pasture", 0) else name
                pixels = random.integers(0, 60, (64, 64, 3)) + colors[looks]
                write_image(f"{folder}/{part}/{name}/{name}_{number}.jpg", pixels.astype(np.uint8))
    return Path(folder).absolute()


def write_hours(path="hour.csv", days=84):
    """Hourly counts with a day's and a week's rhythm. Five hours are missing, in two gaps."""
    random, rows = np.random.default_rng(0), []
    for hour in range(24 * days):
        time = datetime(2011, 1, 3) + timedelta(hours=hour)
        working = time.weekday() < 5
        peaks = (8, 17) if working else (13,)
        usual = 30 + 200 * sum(np.exp(-(((time.hour - peak) / 2.5) ** 2)) for peak in peaks)
        count, warmth = round(usual * random.uniform(0.7, 1.3)), round(random.uniform(), 2)
        if hour not in (300, 301, 700, 701, 702):
            rows.append((len(rows) + 1, time.date(), time.hour, int(working), warmth, count))
    return Path(write_csv(path, "instant,dteday,hr,workingday,temp,cnt", rows)).absolute()


def write_logger(path="station.csv", days=42):
    """An air station's hours, with dotted times, decimal commas, and -200 wherever a sensor was down."""
    random, lines = np.random.default_rng(0), ["Date;Time;NO2;Ozone;Temp;Humidity;;"]
    for hour in range(24 * days):
        time = datetime(2024, 3, 1, 18) + timedelta(hours=hour)
        day = np.sin((time.hour - 9) / 24 * 2 * np.pi)
        readings = np.array([90 + 50 * day, 60 - 20 * day, 14 + 6 * day, 55 - 15 * day]) + random.normal(0, 4, 4)
        if hour % 97 < 3:
            readings[:] = -200
        cells = [f"{readings[0]:.0f}", *(f"{value:.1f}".replace(".", ",") for value in readings[1:])]
        lines.append(";".join([f"{time:%d/%m/%Y;%H.%M.%S}", *cells, "", ""]))
    Path(path).write_text("\n".join([*lines, ";" * 7, ";" * 7, ""]), encoding="utf-8")
    return Path(path).absolute()


def drop(user, path):
    """Drop data on the window and, if it is a table, accept the suggestions."""
    before = user.graph
    user.drop_file(Path(path).absolute())
    user.wait(lambda: user.graph is not before or user.window.table_page.isVisible())
    if user.graph is before:
        user.press("Return")
    user.wait(lambda: user.graph is not before)
    user.settle()


def await_starter(user):
    user.wait(lambda: not user.document.background.busy_with("starter"))
    user.settle()


def set_epochs(user, epochs):
    user.show_tab(1)
    user.enter(user.window.training_panel.form.fields["epochs"], str(epochs))
    assert user.graph.training["epochs"] == epochs


def set_setting(user, node, name, value):
    user.click(user.node(node))
    user.enter(user.window.node_panel.form.fields[name], str(value))
    user.settle()
    assert user.document.place.graph.nodes[node].settings[name] == value


def evaluation(user):
    """The Evaluation tab, once it shows the best weights of the run that has ended."""
    page = user.window.views.evaluation
    user.open_tab(user.window.views.left, "Evaluation")
    user.wait(lambda: page.answer and page.answer.step == user.session.state.result["best_step"])
    return page


def predicted(user):
    page = user.window.views.predicted
    user.wait(page.isVisible, seconds=300)
    return page
