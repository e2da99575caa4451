"""The data node of a network that comes from another program."""

from __future__ import annotations

from ..data.base_source import numbered_port
from ..data.sources.described import DescribedSource, PixelRange
from ..declaration import DataNode, Names, Port, Ports, setting


class Input(DataNode):
    """Describes the inputs of an imported network. It holds no data. Drop data on the window to train the network.

    Each input has a name, shape, layout and type, as in the original, which an ONNX export keeps. Inside the graph,
    channels come last.
    """

    name = "input"
    title = "Input"
    aliases = ("placeholder", "onnx", "InputLayer")
    main_setting = ""

    names: Names = setting(("input",), "The inputs' names. Each has a port.")
    shapes: Names = setting(("N×8",), "Their shapes, with N for the batch, such as N×3×224×224.")
    layouts: Names = setting(("channels_last",), "For each input, channels_first or channels_last.")
    types: Names = setting(("float32",), "For each input, float32, float16, float64 or uint8.")
    pixels: PixelRange = setting(
        "unit", "Pixel range for image files: unit is 0 to 1, signed is −1 to 1, and raw is 0 to 255."
    )

    def output_ports(self) -> Ports:
        return tuple(Port(numbered_port("input", place), name) for place, name in enumerate(self.names))

    def source(self) -> DescribedSource:
        return DescribedSource(**self.model_dump())

    def caption(self) -> str:
        return ", ".join(self.shapes)


TYPES = (Input,)
