"""What an ONNX file takes and gives, around the network."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ....engine.graph import BATCH, Shape, TensorType
from ....engine.heads import Head
from ..deployment import Deployment, Result
from .encoding import Encoder, RawInput, SeriesEncoder
from .sheet import OnnxGraphBuilder
from .writer import Writer


@dataclass(frozen=True)
class Written:
    """The outputs of one result."""

    values: str
    decision: str = ""


class Boundary:
    """Raw columns in, and probabilities with labels or numbers in their units out.

    Without a schema, the inputs are the encoded ports.
    """

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.raw: list[RawInput] = []
        self.written: dict[str, Written] = {}
        """By result."""
        self.noise: dict[str, str] = {}
        """The optional inputs, by stream."""

    def take(self, sheet: OnnxGraphBuilder) -> dict[str, str]:
        """Write the inputs, and give the network's by port. One that is channels first is a `Planar`.

        A network that reads no data, such as a generator, still gets an input, which tells the batch's size.
        """
        ports, schema = self.deployment.inputs, self.deployment.schema
        if schema is None:
            kinds = {"float": np.float32, "int": np.int64}
            ports = ports or {"samples": TensorType((BATCH,))}
            return {port: sheet.input(port, kinds[kind.dtype], kind.shape) for port, kind in ports.items()}
        encoder = SeriesEncoder(sheet, schema) if schema.timeline else Encoder(sheet, schema)
        self.raw = encoder.raw
        return {port: encoder.port(port) for port in ports or [schema.inputs[0].port]}

    def give(self, writer: Writer) -> None:
        self.noise = writer.noise
        for result in self.deployment.results:
            writer.sheet.scope = result.name
            self.written[result.name] = self._give(writer, result)

    def _give(self, writer: Writer, result: Result) -> Written:
        sheet, head, value = writer.sheet, result.head, self.deployment.tensors.outputs[result.name]
        suffix, x = f"_{self.deployment.title_of(result)}" * (len(self.deployment.results) > 1), writer.plain(value)
        if head is None or head.kind == "numbers":
            x = self._in_units(writer, result, head, x, value.shape) if head else x
            dtype = np.float32 if value.type.dtype == "float" else np.int64
            about = "In the target's units, with the quantiles of each target side by side." if head else ""
            return Written(sheet.output(f"prediction{suffix}", x, dtype, value.shape, about))
        shares = sheet.output(f"probabilities{suffix}", x, np.float32, value.shape, "In the order of the labels.")

        def reaches(probabilities: str) -> str:
            exact = sheet.cast(probabilities, np.float64)
            return sheet("GreaterOrEqual", exact, sheet.constant(head.threshold, np.float64))

        if head.several:
            return Written(shares, sheet.output(f"chosen{suffix}", reaches(x), bool, value.shape))
        if value.shape[-1] == 2 and head.threshold != 0.5:
            place = sheet(
                "Where", reaches(sheet("Gather", x, head.positive, axis=-1)), head.positive, 1 - head.positive
            )
        else:
            place = sheet("ArgMax", x, axis=-1, keepdims=0)
        if value.shape[:-1] != (BATCH,):
            return Written(shares, sheet.output(f"chosen{suffix}", place, np.int64, value.shape[:-1]))
        label = sheet("Gather", sheet.constant(labels_of(result), object), place)
        return Written(shares, sheet.output(f"label{suffix}", label, object, (BATCH,)))

    def _in_units(self, writer: Writer, result: Result, head: Head, x: str, shape: Shape) -> str:
        sheet, quantiles = writer.sheet, len(head.quantiles) or 1
        x = sheet.reshape(x, (*shape[:-1], shape[-1] // quantiles, quantiles))
        if quantiles > 1:  # They must not cross.
            x = sheet.several(2, "TopK", x, [quantiles], largest=0)[0]
        scaling = [
            sheet("Unsqueeze", writer.plain(self.deployment.tensors.outputs[name]), [-1]) for name in result.scaling
        ]
        level, spread = scaling or (float(head.centre), float(head.scale or 1))
        x = sheet("Add", sheet("Mul", x, spread), level)
        return sheet.reshape(sheet("Max", x, np.array(head.floors, float)[:, None]) if head.floors else x, shape)

    def described(self) -> dict[str, Any]:
        """For the metadata."""
        outputs = {}
        for result in self.deployment.results:
            head, facts = result.head, dict[str, Any]()
            if head and head.shares:
                facts = {"labels": labels_of(result), "threshold": head.threshold}
                facts |= (
                    {"positive": facts["labels"][head.positive]} if len(head.shares) == 2 and not head.several else {}
                )
            elif head:
                facts = {"columns": head.columns, "quantiles": head.quantiles}
            facts |= {"target": result.target.column} if result.target else {}
            outputs[self.written[result.name].values] = facts
        inputs = {raw.name: raw.described() for raw in self.raw}
        timeline = self.deployment.schema and self.deployment.schema.timeline
        return {"inputs": inputs, "outputs": outputs} | ({"timeline": asdict(timeline)} if timeline else {})


def labels_of(result: Result) -> list[str]:
    if result.target is None:
        return [str(place) for place in range(len(result.head.shares) if result.head else 0)]
    return list(result.target.labels.classes if result.target.labels else result.target.feature_names)
