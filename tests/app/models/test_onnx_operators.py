"""The onnx package's own test cases, for every operator that is accepted."""

import re
import warnings
from collections import Counter
from importlib import import_module
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from gradwire.app.models.onnx_import.importing import import_model
from gradwire.app.models.onnx_import.verify import as_original
from gradwire.nodes.exchange.onnx_in import Unsupported
from gradwire.nodes.exchange.onnx_in.context import CONVERTERS

ALL_ARE_DATA = {"Add", "Sub", "Mul", "Div", "Sum", "Mean", "Max", "Min", "Concat", "MatMul"}
# Their cases take truths or whole numbers, or a form that is refused. The tests of networks and exporters have them.
ONLY_IN_NETWORKS = {"GRU", "And", "Or", "Not", "Equal", "Where", "IsNaN", "CastLike", "If", "Loop", "ReverseSequence"}
PAGE = Path(__file__).parents[3] / "docs" / "reference" / "import.md"


@pytest.fixture(scope="module")
def cases():
    """Importing a module makes its cases, which for all operators would take minutes."""
    package = import_module("onnx.backend.test.case.node")
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for file in sorted(Path(package.__file__).parent.glob("[a-z]*.py")):
            if set(re.findall(r'"([A-Z]\w+)"', file.read_text(encoding="utf-8"))) & {*CONVERTERS}:
                name, known = file.stem.replace("_", ""), [one.lower() for one in CONVERTERS]
                if any(one.startswith(name) or name == f"{one}op" for one in known):
                    import_module(f"{package.__name__}.{file.stem}")
    single = (case for case in package._NodeTestCases if "_expanded" not in case.name)
    return [case for case in single if case.model.graph.node[0].op_type in CONVERTERS]


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def outcome(case):
    """The cases give weights, shapes and axes as inputs. A network has them as constants, so here they are too."""
    model, (inputs, outputs) = onnx.ModelProto(), case.data_sets[0]
    model.CopyFrom(case.model)
    operator, feeds = model.graph.node[0].op_type, {}
    for place, (value, given) in enumerate(zip(case.model.graph.input, inputs, strict=True)):
        if place == 0 or operator in ALL_ARE_DATA:
            feeds[value.name] = as_array(given)
        else:
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(as_array(given)), value.name))
            model.graph.input.remove(value)
    Path("case.onnx").write_bytes(model.SerializeToString())
    try:
        found = import_model(Path("case.onnx"))
    except Unsupported as refusal:
        named = re.search(rf'no node for .*?(the (empty )?input "|{operator}\b)', str(refusal))
        assert named, refusal
        return "type" if named[1].startswith("the") else "attribute"
    results = as_original(found.conversion, found.model, {name: np.asarray(one) for name, one in feeds.items()})
    for value, expected in zip(model.graph.output, map(as_array, outputs), strict=True):
        result, tolerance = results[value.name], 2e-3 if expected.dtype == np.float16 else 1e-4
        is_widened = any("has no batch axis" in notice for notice in found.notices)
        assert result.shape == (1,) * is_widened + np.shape(expected)
        result = result.reshape(np.shape(expected))
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(result, expected, rtol=max(case.rtol, tolerance), atol=max(case.atol, 1e-5 * scale))
    return "passed"


@pytest.mark.slow
def test_each_case_passes_or_is_refused_by_name(cases):
    counts, wrong, passing = Counter(), {}, set()
    for case in cases:
        try:
            counts[found := outcome(case)] += 1
            passing |= {case.model.graph.node[0].op_type} if found == "passed" else set()
        except Exception as error:
            wrong[case.name] = " ".join(str(error).split())[:300]
    assert not wrong, "\n".join(f"{name}: {why}" for name, why in wrong.items())
    assert {name for name in CONVERTERS if "." not in name} - passing == ONLY_IN_NETWORKS
    page = PAGE.read_text(encoding="utf-8")
    if f"onnx {onnx.__version__}" in page:
        told = dict(
            zip(("passed", "type", "attribute"), map(int, re.findall(r"^\| (\d+) \|", page, re.M)), strict=False)
        )
        assert counts == told


def test_the_manual_lists_the_operators():
    section = PAGE.read_text(encoding="utf-8").partition("## Operators")[2].partition("\n## ")[0]
    assert {name.rpartition(".")[2] for name in CONVERTERS} <= set(re.findall(r"\w+", section))
