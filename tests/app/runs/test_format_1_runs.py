"""A stored run of format 1 with a live edit of its data, more epochs after its end, and a test file with a total."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from support.changing_data import last_model

RUN = "edited.runs/0001"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def copies(own_folder):
    shutil.copytree(Path(__file__).parents[2] / "released" / "format-1", ".", dirs_exist_ok=True)


def test_its_replay_ends_with_its_weights_and_can_be_replayed_in_turn():
    replayed = api.replay(RUN)
    for name, values in last_model({"run": RUN}).weights.items():
        np.testing.assert_allclose(last_model(replayed).weights[name], values, rtol=1e-4)
    assert api.replay(replayed["run"])["identical"]


def test_it_resumes_without_scoring_the_total():
    for epochs in (4, 5):
        result = api.train("edited.gradwire", resume="1", epochs=epochs)
        assert Path(result["run"]).name == "0001" and result["test"]["estimate"]["rows"] == 4


def test_its_report_knows_its_data():
    api.export("edited.gradwire", "report", "report.html", run=RUN)
    assert "data has changed" not in Path("report.html").read_text(encoding="utf-8")


def test_a_changed_test_file_is_still_noticed():
    file = Path("with-total.csv")
    file.write_text(file.read_text().replace("61.5", "62.5"))
    with pytest.raises(api.GradwireError, match="The data has changed"):
        api.train("edited.gradwire", resume="1", epochs=4)
