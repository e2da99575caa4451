"""What a user does next with a file that was accepted."""

import json
import re

from gradwire.app import api
from gradwire.nodes.data import describe
from gradwire.nodes.lowering import analyze
from support.fuzzing.originals import QUICK


def require_sentence(message):
    assert not message.startswith("The code of") and ": The code of" not in message, message
    assert re.search(r"\w.* .*([.?]|\. .*: gradwire .*)$", message, re.DOTALL), f"No sentence: {message!r}"
    assert "Traceback" not in message, message


def require_sound(subject):
    """Returns the arithmetic of an epoch, with something added for each step."""
    found = api.check(subject)
    json.dumps(found)
    for problem in found["problems"]:
        require_sentence(problem["message"])
    if errors := [problem["message"] for problem in found["problems"] if problem["severity"] == "error"]:
        raise api.GradwireError(errors[0])
    return found


def check_and_train(path):
    """A sound graph may well take hours, so only a light one is trained."""
    found = require_sound(path)
    analysis = analyze(api.load_graph(path), describe)
    rows = analysis.training_rows or 0
    work = rows * (found["flops"] + 3000 * len(analysis.nodes)) + 30 * found["memory_bytes"]
    if work + 2e5 * len(analysis.nodes) * rows / analysis.training.batch_size < 1e8:
        api.train(path, "trained.gwmodel", epochs=1, **QUICK)
        api.load_model("trained.gwmodel")


def start_from(data, **settings):
    api.save_graph(api.new(data=data, settings=settings), "starter.gradwire")
    check_and_train("starter.gradwire")


def try_each(*jobs):
    """All are tried, since each has code of its own. It raises only if all refuse."""
    refusals = []
    for job in jobs:
        try:
            job()
        except api.GradwireError as error:
            require_sentence(str(error))
            refusals.append(error)
    if len(refusals) == len(jobs):
        raise refusals[0]


def predict_rows(model, data):
    api.predict(model, data, "predicted.csv", **QUICK)
