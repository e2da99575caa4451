"""The data node of a network that comes from another program."""

from __future__ import annotations

from ..data.base_source import numbered_port
from ..data.sources.described import DescribedSource, PixelRange
from ..declaration import DataNode, Names, Port, Ports, setting


class Input(DataNode):
    """Describes what an imported network takes, and holds no data. Drop data on the window to train the network.

    Each input has a name, shape, layout and type, as the original had them. An export to ONNX keeps those. On the
    wire, channels come last.
    """

    name = "input"
    title = "Input"
    aliases = ("placeholder", "onnx", "InputLayer")
    main_setting = ""

    names: Names = setting(("input",), "The inputs' names. Each has a port.")
    shapes: Names = setting(("N×8",), "Their shapes, with N for the batch, such as N×3×224×224.")
    layouts: Names = setting(("channels_last",), "For each, channels_first or channels_last.")
    types: Names = setting(("float32",), "For each, float32, float16, float64 or uint8.")
    pixels: PixelRange = setting(
        "unit", "What an image file's pixels become: 0 to 1 with unit, −1 to 1 with signed, and 0 to 255 with raw."
    )

    def output_ports(self) -> Ports:
        return tuple(Port(numbered_port("input", place), name) for place, name in enumerate(self.names))

    def source(self) -> DescribedSource:
        return DescribedSource(**self.model_dump())

    def caption(self) -> str:
        return ", ".join(self.shapes)


TYPES = (Input,)
