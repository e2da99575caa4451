"""What a release has written and promised. The files in `released` are never made anew."""

import json
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.nodes.declaration import TrainingSettings
from gradwire.nodes.library import REGISTRY

FORMAT_1 = Path(__file__).parent / "released" / "format-1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())


@pytest.mark.parametrize("name", ["digits", "penguins"])
def test_models_predict_as_they_did(name):
    (predicted,) = api.load_model(FORMAT_1 / f"{name}.gwmodel").predict(f"sample:{name}").values()
    np.testing.assert_allclose(predicted[:3], EXPECTED["predictions"][name], atol=1e-5)


def test_graphs_open_whole():
    report = api.check(FORMAT_1 / "digits.gradwire")
    assert (report["problems"], report["parameters"]) == ([], EXPECTED["parameters"])


def test_no_setting_has_gone_or_changed_its_default():
    kinds = {**REGISTRY, "training": TrainingSettings}
    for name, defaults in EXPECTED["defaults"].items():
        assert kinds[name]().model_dump(mode="json").items() >= defaults.items(), name


def test_the_public_names_are_there():
    assert all(hasattr(api, name) for name in EXPECTED["names"])
